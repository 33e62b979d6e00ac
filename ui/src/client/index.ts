export { useModels, usePresets, useRecentSessions, useSettings } from './basics'
export { openFolder, openInEditor, openUrl, pickFile, pickFolder, pickSavePath } from './desktop'
export { openNewSession, setDraft, useDrafts } from './drafts'
export { type Args, call, onPush, type Reply } from './host'
export {
  closePanel,
  closeSettings,
  openPanel,
  openScreen,
  openSession,
  openSettings,
  type Reveal,
  useNavigation,
} from './navigation'
export { usePreferences } from './preferences'
export { type EventOf, type EventType, useAction, useCommand, useLatestEvent } from './queries'
export { imageUrls, promptsBefore, textOf, useActiveSessions, useIsRunning, useSession, usePendingAsks } from './sessions'

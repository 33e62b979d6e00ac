import { invoke } from '@tauri-apps/api/core'
import {
  ArrowDown,
  ArrowUp,
  Command,
  FolderOpen,
  Keyboard,
  LogOut,
  PanelLeft,
  Scan,
  Settings,
  Square,
  SquarePen,
  SunMoon,
  TextCursorInput,
  ZoomIn,
  ZoomOut,
} from 'lucide-react'
import { call, openNewSession, openScreen, openSession, openSettings, useNavigation, usePreferences } from '@/client'
import { ZOOM_LEVELS } from '@/client/preferences'
import { queryClient } from '@/client/queries'
import { RECENT_SESSIONS } from '@/client/basics'
import { reportError } from '@/design'
import type { SessionSummary } from '@/protocol'
import { COMPOSER_ID } from '@/screens/composer/Composer'
import { chooseFolder } from '@/screens/session/NewSession'
import { togglePanel } from '@/screens/session/SidePanel'
import { type PaletteCommand, slot } from '@/slots'
import { t } from './messages'
import { openPalette, openShortcuts } from './overlays'
import { groupSessions } from './sessionGroups'
import { toggleSidebar } from './Sidebar'

export function sessionOnScreen(): SessionSummary | undefined {
  const { place } = useNavigation.getState()
  return place.kind === 'session' ? queryClient.getQueryData(['session.get', { session: place.session }]) : undefined
}

async function stepSession(from: SessionSummary | undefined, by: number): Promise<void> {
  const listed = groupSessions(await call('sessions.list', RECENT_SESSIONS)).flatMap(group => group.sessions)
  const at = listed.findIndex(session => session.id === from?.id)
  const next = listed.at(at < 0 ? Math.min(by, 0) : (at + by) % listed.length)
  if (next) openSession(next.id)
}

function stepZoom(by: number): void {
  usePreferences.setState(({ zoom }) => ({ zoom: ZOOM_LEVELS[ZOOM_LEVELS.indexOf(zoom) + by] ?? zoom }))
}

function switchTheme(): void {
  usePreferences.setState({ theme: document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark' })
}

function focusComposer(session: SessionSummary | undefined): void {
  if (session) openSession(session.id)
  else openNewSession()
  document.getElementById(COMPOSER_ID)?.focus()
}

const inSession = (session: SessionSummary | undefined): boolean => session !== undefined

const own: PaletteCommand[] = [
  {
    id: 'new',
    title: () => t.newSession,
    icon: SquarePen,
    shortcut: 'Mod+N',
    run: session => openNewSession({ workspace: session?.workspace }),
  },
  { id: 'open', title: () => t.openFolder, icon: FolderOpen, shortcut: 'Mod+O', run: chooseFolder },
  {
    id: 'stop',
    title: () => t.stop,
    icon: Square,
    shortcut: 'Mod+.',
    when: inSession,
    run: session => session && call('session.stop', { session: session.id }),
  },
  { id: 'settings', title: () => t.settings, icon: Settings, shortcut: 'Mod+,', run: () => openSettings() },
]

const ownLater: PaletteCommand[] = [
  { id: 'palette', title: () => t.palette, icon: Command, shortcut: 'Mod+K', run: openPalette },
  { id: 'composer', title: () => t.focusComposer, icon: TextCursorInput, shortcut: 'Mod+L', run: focusComposer },
  { id: 'next', title: () => t.nextSession, icon: ArrowDown, shortcut: 'Mod+]', run: session => stepSession(session, 1) },
  { id: 'previous', title: () => t.previousSession, icon: ArrowUp, shortcut: 'Mod+[', run: session => stepSession(session, -1) },
  { id: 'sidebar', title: () => t.toggleSidebar, icon: PanelLeft, shortcut: 'Mod+B', run: toggleSidebar },
  { id: 'theme', title: () => t.switchTheme, icon: SunMoon, run: switchTheme },
  { id: 'zoom-in', title: () => t.zoomIn, icon: ZoomIn, shortcut: 'Mod+=', run: () => stepZoom(1) },
  { id: 'zoom-out', title: () => t.zoomOut, icon: ZoomOut, shortcut: 'Mod+-', run: () => stepZoom(-1) },
  {
    id: 'zoom-reset',
    title: () => t.zoomReset,
    icon: Scan,
    shortcut: 'Mod+0',
    run: () => void usePreferences.setState({ zoom: 1 }),
  },
  { id: 'shortcuts', title: () => t.shortcuts, icon: Keyboard, shortcut: 'Mod+/', run: openShortcuts },
  { id: 'quit', title: () => t.quit, icon: LogOut, shortcut: 'Mod+Q', run: () => invoke('request_quit') },
]

/** The one list behind the palette, the shortcuts and the native menu. */
export function allCommands(): PaletteCommand[] {
  return [
    ...own,
    ...slot('commands'),
    ...slot('screens').map(screen => ({ ...screen, id: `screen:${screen.id}`, run: () => openScreen(screen.id) })),
    ...slot('sessionTabs').map<PaletteCommand>((tab, index) => ({
      id: `tab:${tab.id}`,
      title: () => t.show(tab.title()),
      icon: tab.icon,
      shortcut: tab.shortcut ?? `Mod+${index + 1}`,
      when: inSession,
      run: session => session && openSession(session.id, { tab: tab.id }),
    })),
    ...slot('sidePanels').map(panel => ({
      ...panel,
      id: `panel:${panel.id}`,
      title: () => t.show(panel.title()),
      when: inSession,
      run: () => togglePanel(panel.id),
    })),
    ...slot('settingsPages').map(page => ({
      ...page,
      id: `page:${page.id}`,
      title: () => t.settingsPage(page.title()),
      run: () => openSettings(page.id),
    })),
    ...ownLater,
  ]
}

export function isAvailable(command: PaletteCommand): boolean {
  return command.when?.(sessionOnScreen()) ?? true
}

export function runCommand(command: PaletteCommand): void {
  // Going elsewhere from under a dialog would lose what is typed in it.
  const blocked = document.querySelector('[role=dialog].dialog') !== null && !/^(quit|zoom-)/.test(command.id)
  if (!blocked && isAvailable(command)) Promise.resolve(command.run(sessionOnScreen())).catch(reportError)
}

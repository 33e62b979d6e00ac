import { openNewSession, setDraft, useNavigation } from '@/client'
import { NEW_SESSION, useDrafts, useNewSession } from '@/client/drafts'
import { relativeTo } from '@/design'
import type { SessionSummary } from '@/protocol'
import { attach } from './outbox'
import { mention } from './suggestions'

export type Dropped =
  { kind: 'droppedImage'; name: string; data: string } | { kind: 'droppedPath'; path: string; folder: boolean }

/** An image is attached and any other path mentioned, except that a folder becomes a new session's workspace. */
export async function takeDrop(dropped: Dropped, session: SessionSummary | undefined): Promise<void> {
  if (!session && useNavigation.getState().place.kind !== 'new') return
  const draft = session?.id ?? NEW_SESSION
  if (dropped.kind === 'droppedImage') {
    const type = `image/${dropped.name.toLowerCase().split('.').at(-1)?.replace('jpg', 'jpeg')}`
    const text = atob(dropped.data)
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index))
    return attach(draft, [new File([bytes], dropped.name, { type })])
  }
  if (dropped.folder && !session) return openNewSession({ workspace: dropped.path })
  const path = relativeTo(session?.workspace ?? useNewSession.getState().workspace, dropped.path)
  setDraft(draft, (useDrafts.getState()[draft] ?? '').replace(/\S$/, '$& ') + mention(path))
}

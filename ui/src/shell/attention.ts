import { invoke } from '@tauri-apps/api/core'
import { create } from 'zustand'
import { call, onPush, useNavigation, usePreferences } from '@/client'
import { reportError } from '@/design'
import type { LogEvent, SessionId } from '@/protocol'
import { titleOf } from '@/screens/session/SessionMenu'
import { t } from './messages'

/** Sessions that ended out of sight and have not been opened since. */
export const useUnread = create<Record<SessionId, 'unread' | 'failed' | undefined>>(() => ({}))

function isOnScreen(session: SessionId): boolean {
  const { place } = useNavigation.getState()
  return place.kind === 'session' && place.session === session
}

function newsOf(event: LogEvent): 'waiting' | 'unread' | 'failed' | undefined {
  if (event.type === 'ask/opened') return 'waiting'
  if (event.type !== 'turn/end') return undefined
  return event.data.reason === 'completed' ? 'unread' : event.data.reason === 'failed' ? 'failed' : undefined
}

async function announce(id: SessionId, news: 'waiting' | 'unread' | 'failed'): Promise<void> {
  if (isOnScreen(id) && document.hasFocus()) return
  const session = await call('session.get', { session: id })
  if (session.parent) return news === 'waiting' ? announce(session.parent, news) : undefined
  if (news !== 'waiting' && !isOnScreen(id)) useUnread.setState({ [id]: news })
  if (usePreferences.getState().notifications) await invoke('notify', { title: titleOf(session), body: t[news] })
}

export function watchForAttention(): void {
  onPush(push => {
    if (push.kind !== 'events') return
    const news = push.events.map(newsOf).findLast(Boolean)
    if (news) announce(push.session, news).catch(reportError)
  })
  useNavigation.subscribe(({ place }) => place.kind === 'session' && useUnread.setState({ [place.session]: undefined }))
}

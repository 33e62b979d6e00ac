import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { Choices, SessionId } from '@/protocol'
import { navigate } from './navigation'

/** The key of the new-session screen's draft. */
export const NEW_SESSION = 'new'

/** `localStorage` is small and is written at each key, so one huge paste would keep every other draft from being saved. */
const LONGEST_KEPT = 500_000

/** Unsent text, by session. */
export const useDrafts = create<Record<SessionId, string>>()(
  persist((): Record<SessionId, string> => ({}), {
    name: 'drafts',
    version: 1,
    partialize: drafts => Object.fromEntries(Object.entries(drafts).filter(([, text]) => text.length <= LONGEST_KEPT)),
  }),
)

export function setDraft(session: SessionId, text: string): void {
  useDrafts.setState(({ [session]: _replaced, ...others }) => (text ? { ...others, [session]: text } : others), true)
}

/** What the next session will start with. The folder outlasts a restart; a choice left out takes its default. */
export const useNewSession = create<{ workspace: string | null; choices: Choices }>()(
  persist(() => ({ workspace: null as string | null, choices: {} }), {
    name: 'new-session',
    version: 1,
    partialize: ({ workspace }) => ({ workspace }),
  }),
)

export function openNewSession({
  workspace,
  choices,
  text,
}: { workspace?: string; choices?: Choices; text?: string } = {}): void {
  useNewSession.setState(now => ({ workspace: workspace ?? now.workspace, choices: choices ?? now.choices }))
  if (text) setDraft(NEW_SESSION, text)
  navigate({ kind: 'new' })
}

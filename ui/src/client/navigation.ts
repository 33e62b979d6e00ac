import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { Seq, SessionId } from '@/protocol'

/** Asks a tab to scroll to an event. Each request is a new object, so an effect on it runs once for each. */
export interface Reveal {
  seq: Seq
}

export type Place =
  | { kind: 'new' }
  | { kind: 'session'; session: SessionId; tab: string; reveal?: Reveal }
  | { kind: 'settings'; page: string; item?: string }
  | { kind: 'screen'; screen: string; item?: string }

interface Navigation {
  place: Place
  /** Where leaving the settings goes. */
  beforeSettings: Place
  /** The open side panel. One that every session has stays open from one session to the next. */
  panel: { id: string; item?: string } | null
}

export const useNavigation = create<Navigation>()(
  persist((): Navigation => ({ place: { kind: 'new' }, beforeSettings: { kind: 'new' }, panel: null }), {
    name: 'navigation',
    version: 1,
    partialize: ({ beforeSettings: last }) => {
      const place = last.kind === 'session' ? { ...last, reveal: undefined } : { kind: 'new' }
      return { place, beforeSettings: place }
    },
  }),
)

export function navigate(place: Place): void {
  useNavigation.setState(place.kind === 'settings' ? { place } : { place, beforeSettings: place })
}

/** With `seq`, the tab (the chat by default) scrolls to that event. */
export function openSession(session: SessionId, { tab = 'chat', seq }: { tab?: string; seq?: Seq } = {}): void {
  navigate({ kind: 'session', session, tab, reveal: seq === undefined ? undefined : { seq } })
}

/** `item` reaches the page as a prop: the provider or preset to open, say. */
export function openSettings(page = 'general', item?: string): void {
  navigate({ kind: 'settings', page, item })
}

export function closeSettings(): void {
  navigate(useNavigation.getState().beforeSettings)
}

export function openScreen(screen: string, item?: string): void {
  navigate({ kind: 'screen', screen, item })
}

export function openPanel(id: string, item?: string): void {
  useNavigation.setState({ panel: { id, item } })
}

export function closePanel(): void {
  useNavigation.setState({ panel: null })
}

import { create } from 'zustand'
import { persist } from 'zustand/middleware'

export type Language = 'en' | 'zh-CN'

export const ZOOM_LEVELS = [0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2]

/** How this window looks and behaves. What the agent does is in the host's settings. */
export interface Preferences {
  language: Language | 'system'
  theme: 'system' | 'light' | 'dark'
  zoom: number
  sidebarOpen: boolean
  panelWidth: number
  /** Folders whose sessions the sidebar hides. */
  folded: string[]
  notifications: boolean
  /** What Enter does while a turn runs; Ctrl+Enter does the other. */
  whileBusy: 'queue' | 'steer'
  /** The program that opens files; null for the first one found. */
  editor: string | null
}

export const usePreferences = create<Preferences>()(
  persist(
    (): Preferences => ({
      language: 'system',
      theme: 'system',
      zoom: 1,
      sidebarOpen: true,
      panelWidth: 460,
      folded: [],
      notifications: true,
      whileBusy: 'queue',
      editor: null,
    }),
    { name: 'preferences', version: 1 },
  ),
)

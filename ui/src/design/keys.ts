import type { KeyboardEvent as ReactKeyboardEvent } from 'react'

const isMac = navigator.platform.startsWith('Mac')

/** Whether an input method owns this key. WebKit ends the composition before the Enter that confirms it, leaving only code 229. */
export function isComposing(event: KeyboardEvent | ReactKeyboardEvent): boolean {
  const native = 'nativeEvent' in event ? event.nativeEvent : event
  return native.isComposing || native.keyCode === 229
}

/** Shortcuts are written `Mod+Shift+K`, where `Mod` is Command on macOS and Ctrl elsewhere. */
export function matchesShortcut(event: KeyboardEvent, shortcut: string): boolean {
  const parts = shortcut.split('+')
  const key = parts.at(-1) ?? ''
  const typed = event.key === '+' ? '=' : event.key
  // Some layouts need Shift for a sign or a digit.
  const isSign = /^[^a-z]$/i.test(key)
  return (
    // The physical key stands in on layouts without Latin letters.
    (typed.toLowerCase() === key.toLowerCase() || (!/^[ -~]+$/.test(event.key) && event.code === `Key${key}`)) &&
    (isMac ? event.metaKey : event.ctrlKey) === parts.includes('Mod') &&
    (isSign || event.shiftKey === parts.includes('Shift')) &&
    event.altKey === parts.includes('Alt')
  )
}

export function shortcutLabel(shortcut: string): string {
  const keys = shortcut.replace('ArrowUp', '↑').replace('ArrowDown', '↓').replace('Escape', 'Esc')
  return isMac ? keys.replace('Mod+', '⌘').replace('Shift+', '⇧').replace('Alt+', '⌥') : keys.replace('Mod', 'Ctrl')
}

import { Channel, invoke } from '@tauri-apps/api/core'
import { openNewSession, usePreferences } from '@/client'
import { confirm, matchesShortcut, reportError } from '@/design'
import { language } from '@/i18n'
import { type Dropped, takeDrop } from '@/screens/composer/dropped'
import { allCommands, runCommand, sessionOnScreen } from './commands'
import { t } from './messages'

type Signal =
  | { kind: 'menu'; id: string }
  | { kind: 'open'; workspace: string }
  | { kind: 'confirmQuit'; running: number }
  | { kind: 'dropFailed'; message: string }
  | Dropped

export function setMenu(): Promise<void> {
  const commands = allCommands()
  const separator = { kind: 'separator' }
  const items = (...ids: string[]): object[] =>
    ids
      .flatMap(id => commands.filter(command => (id.endsWith(':') ? command.id.startsWith(id) : command.id === id)))
      .map(({ id, title, shortcut }) => ({ kind: 'command', id, title: title(), shortcut }))
  const editing = (['undo', 'redo', 'cut', 'copy', 'paste', 'selectAll'] as const).map(kind => ({ kind, title: t[kind] }))
  const menus = [
    { title: t.fileMenu, items: [...items('new', 'open'), separator, ...items('settings'), separator, ...items('quit')] },
    { title: t.editMenu, items: [...editing, separator, ...items('find')] },
    {
      title: t.viewMenu,
      items: [
        ...items('palette', 'sidebar', 'theme'),
        separator,
        ...items('tab:', 'panel:'),
        separator,
        ...items('zoom-in', 'zoom-out', 'zoom-reset'),
      ],
    },
    { title: t.goMenu, items: [...items('screen:'), separator, ...items('next', 'previous', 'composer')] },
    { title: t.helpMenu, items: items('shortcuts') },
  ]
  return invoke('set_menu', { menus })
}

const systemIsDark = matchMedia('(prefers-color-scheme: dark)')

function paint(): void {
  const { theme } = usePreferences.getState()
  document.documentElement.dataset.theme = theme === 'system' ? (systemIsDark.matches ? 'dark' : 'light') : theme
  document.documentElement.lang = language()
}

function setAppearance(): Promise<void> {
  const { theme, zoom } = usePreferences.getState()
  return invoke('set_appearance', { theme: theme === 'system' ? null : theme, zoom })
}

let confirmingQuit = false

async function receive(signal: Signal): Promise<void> {
  if (signal.kind === 'open') return openNewSession({ workspace: signal.workspace })
  if (signal.kind === 'menu')
    return allCommands()
      .filter(command => command.id === signal.id)
      .forEach(runCommand)
  if (signal.kind === 'dropFailed') return reportError(signal)
  if (signal.kind !== 'confirmQuit') return takeDrop(signal, sessionOnScreen())
  if (confirmingQuit) return
  confirmingQuit = true
  const agreed = await confirm({
    title: t.quitTitle,
    description: t.quitDescription(signal.running),
    action: t.quit,
    danger: true,
  })
  confirmingQuit = false
  if (agreed) await invoke('quit')
}

function onKeyDown(event: KeyboardEvent): void {
  if (event.defaultPrevented || !(event.ctrlKey || event.metaKey || event.altKey)) return
  // WebKitGTK knows only Ctrl+Y.
  if (matchesShortcut(event, 'Mod+Shift+Z') && document.execCommand('redo')) return event.preventDefault()
  const command = allCommands().find(({ shortcut }) => shortcut && matchesShortcut(event, shortcut))
  if (!command) return
  event.preventDefault()
  runCommand(command)
}

/** The webview's own menu offers Back and Reload, which an app has no use for; it is kept for text. */
function onContextMenu(event: MouseEvent): void {
  const editable = event.target instanceof Element && event.target.closest('input, textarea, [contenteditable]')
  if (!editable && getSelection()?.isCollapsed) event.preventDefault()
}

/** Joins the page to the desktop: theme, zoom, menu, shortcuts and the shell's signals. */
export function connectToDesktop(): void {
  paint()
  systemIsDark.addEventListener('change', paint)
  window.addEventListener('keydown', onKeyDown)
  window.addEventListener('contextmenu', onContextMenu)
  usePreferences.subscribe((now, before) => {
    paint()
    if (now.theme !== before.theme || now.zoom !== before.zoom) setAppearance().catch(reportError)
    if (now.language !== before.language) setMenu().catch(reportError)
  })
  const channel = new Channel<Signal>(signal => void receive(signal).catch(reportError))
  Promise.all([invoke('listen', { channel }), setAppearance()]).catch(reportError)
}

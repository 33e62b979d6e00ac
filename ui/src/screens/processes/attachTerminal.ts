import '@xterm/xterm/css/xterm.css'
import { FitAddon } from '@xterm/addon-fit'
import { type ITheme, Terminal } from '@xterm/xterm'
import { call } from '@/client'
import { reportError } from '@/design'
import type { SessionId } from '@/protocol'
import { t } from './messages'

function themeOf(frame: HTMLElement): ITheme {
  const token = (name: string): string => getComputedStyle(frame).getPropertyValue(name).trim()
  return {
    background: token('--bg'),
    foreground: token('--text'),
    cursor: token('--accent'),
    cursorAccent: token('--bg'),
    selectionBackground: token('--border-strong'),
  }
}

/** Shows a terminal of the host's in `frame`, and sends it the user's keys, until the returned function is called. */
export function attachTerminal(frame: HTMLElement, session: SessionId, id: string): () => void {
  const { fontFamily, fontSize } = getComputedStyle(frame)
  Terminal.strings.promptLabel = t.terminalInput
  const terminal = new Terminal({
    fontFamily,
    fontSize: parseFloat(fontSize),
    lineHeight: 1.2,
    minimumContrastRatio: 4.5,
    theme: themeOf(frame),
    // Replaying old output would answer its queries again, and the program would take the answers for typing.
    disableStdin: true,
    // A program's links are untrusted text.
    linkHandler: { activate: () => undefined },
  })
  const fit = new FitAddon()
  terminal.loadAddon(fit)
  terminal.attachCustomKeyEventHandler(event => !(event.key === 'Tab' && event.shiftKey))

  let attached = true
  const report = (error: unknown): void => void (attached && reportError(error))
  // Calls may overtake each other, and keys must not.
  let sent: Promise<unknown> = Promise.resolve()
  terminal.onData(text => (sent = sent.then(() => call('terminals.write', { session, id, text })).catch(report)))
  terminal.onResize(({ rows, cols }) => void call('terminals.resize', { session, id, rows, columns: cols }).catch(report))
  const sizes = new ResizeObserver(() => fit.fit())
  const themes = new MutationObserver(() => (terminal.options.theme = themeOf(frame)))

  const follow = async (): Promise<void> => {
    // Cells are measured once, so the font must be there first.
    await document.fonts.load(`${fontSize} ${fontFamily}`)
    if (!attached) return
    terminal.open(frame)
    fit.fit()
    sizes.observe(frame)
    themes.observe(document.documentElement, { attributeFilter: ['data-theme'] })
    for (let from: number | undefined; attached;) {
      const output = await call('terminals.read', { session, id, from: from ?? null })
      if (!attached) return
      await new Promise<void>(written => terminal.write(output.text, written))
      terminal.options.disableStdin = output.isOver
      if (output.isOver) return
      from = output.next
    }
  }
  follow().catch(report)

  return () => {
    attached = false
    sizes.disconnect()
    themes.disconnect()
    terminal.dispose()
  }
}

import { Command } from 'cmdk'
import { MessageSquare } from 'lucide-react'
import { Dialog } from 'radix-ui'
import { type ReactNode, useRef, useState } from 'react'
import { openSession, useRecentSessions } from '@/client'
import { isComposing, Shortcut } from '@/design'
import { baseName, words } from '@/i18n'
import { titleOf } from '@/screens/session/SessionMenu'
import { allCommands, isAvailable, runCommand } from './commands'
import { t } from './messages'
import styles from './shell.module.css'

export default function Palette({ close }: { close: () => void }): ReactNode {
  const [query, setQuery] = useState('')
  const [opener] = useState(document.activeElement)
  const chosen = useRef<() => void>(undefined)
  const terms = query.toLowerCase().split(/\s+/)
  const fits = (text: string): boolean => terms.every(term => text.toLowerCase().includes(term))
  const commands = allCommands().filter(command => command.id !== 'palette' && isAvailable(command) && fits(command.title()))
  const sessions = (useRecentSessions().data ?? [])
    .filter(session => fits(`${titleOf(session)} ${baseName(session.workspace)}`))
    .slice(0, query ? 20 : 5)
  const choose = (run: () => void) => () => {
    chosen.current = run
    close()
  }
  // Run once the palette has let go of the focus, so that what it opens can take it.
  const closed = (): void => {
    if (opener instanceof HTMLElement) opener.focus()
    chosen.current?.()
  }
  return (
    <Dialog.Root open onOpenChange={close}>
      <Dialog.Portal>
        <Dialog.Overlay className="backdrop" />
        <Dialog.Content
          className={`floating dialog ${styles.palette}`}
          aria-describedby={undefined}
          onCloseAutoFocus={closed}
          onEscapeKeyDown={event => isComposing(event) && event.preventDefault()}
        >
          <Dialog.Title className="visually-hidden">{t.palette}</Dialog.Title>
          <Command label={t.palette} shouldFilter={false} vimBindings={false} loop>
            <Command.Input placeholder={t.palettePlaceholder} value={query} onValueChange={setQuery} />
            <Command.List label={t.commands}>
              <Command.Empty className="state muted">{words.noMatches}</Command.Empty>
              {commands.length > 0 && (
                <Command.Group heading={t.commands}>
                  {commands.map(command => (
                    <Command.Item
                      key={command.id}
                      className="menu-item"
                      value={command.id}
                      onSelect={choose(() => runCommand(command))}
                    >
                      <command.icon aria-hidden />
                      <span className="grow truncate">{command.title()}</span>
                      {command.shortcut && <Shortcut keys={command.shortcut} />}
                    </Command.Item>
                  ))}
                </Command.Group>
              )}
              {sessions.length > 0 && (
                <Command.Group heading={t.sessions}>
                  {sessions.map(session => (
                    <Command.Item
                      key={session.id}
                      className="menu-item"
                      value={session.id}
                      onSelect={choose(() => openSession(session.id))}
                    >
                      <MessageSquare aria-hidden />
                      <span className="grow truncate">{titleOf(session)}</span>
                      <span className="small muted">{baseName(session.workspace)}</span>
                    </Command.Item>
                  ))}
                </Command.Group>
              )}
            </Command.List>
          </Command>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  )
}

import type { ReactNode } from 'react'
import { Dialog, shortcutLabel } from '@/design'
import { allCommands } from './commands'
import { t } from './messages'
import styles from './shell.module.css'

export default function Shortcuts({ close }: { close: () => void }): ReactNode {
  const inComposer = [
    { title: t.send, shortcut: 'Enter' },
    { title: t.newLine, shortcut: 'Shift+Enter' },
    { title: t.sendOtherWay, shortcut: 'Mod+Enter' },
    { title: t.recall, shortcut: 'ArrowUp' },
  ]
  const commands = allCommands().flatMap(({ title, shortcut }) => (shortcut ? [{ title: title(), shortcut }] : []))
  return (
    <Dialog title={t.shortcuts} size="medium" onClose={close}>
      <dl className={styles.shortcuts} tabIndex={0}>
        {[...inComposer, ...commands].map(({ title, shortcut }) => (
          <div key={shortcut} className="row">
            <dt className="grow">{title}</dt>
            <dd>
              <kbd>{shortcutLabel(shortcut)}</kbd>
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  )
}

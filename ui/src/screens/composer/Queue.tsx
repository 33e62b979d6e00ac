import { CornerDownRight, ListEnd, Pencil, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { textOf, useAction, useActiveSessions } from '@/client'
import { Badge, Button, Dialog, IconButton, showDialog, Textarea } from '@/design'
import { words } from '@/i18n'
import type { Queued, SessionId } from '@/protocol'
import styles from './composer.module.css'
import { t } from './messages'

function EditDialog({ session, queued, close }: { session: SessionId; queued: Queued; close: () => void }): ReactNode {
  const { id, delivery, message } = queued
  const [text, setText] = useState(textOf(message.content))
  const edit = useAction('session.editQueued', { onSuccess: close })
  const content = [{ text }, ...message.content.filter(part => 'image' in part)]
  const footer = (
    <>
      <Button onClick={close}>{words.cancel}</Button>
      <Button type="submit" variant="primary" disabled={!text.trim()}>
        {words.save}
      </Button>
    </>
  )
  return (
    <Dialog
      title={t.editQueued}
      size="medium"
      footer={footer}
      onClose={close}
      onSubmit={() => edit.mutate({ session, id, delivery, content })}
    >
      <Textarea aria-label={t.editQueued} rows={6} value={text} onValue={setText} />
    </Dialog>
  )
}

/** The user's messages that the model has not been given yet. */
export function Queue({ session }: { session: SessionId }): ReactNode {
  const active = useActiveSessions().find(active => active.session === session)
  const edit = useAction('session.editQueued')
  const resume = useAction('session.retry')
  const waiting = active?.queue.filter(queued => !queued.message.source) ?? []
  if (waiting.length === 0) return null
  return (
    <ul className={`card scroll ${styles.queue}`} aria-label={t.queued}>
      {waiting.map((queued, index) => {
        const { id, delivery, message } = queued
        return (
          <li key={id} className="row">
            <ListEnd className="muted" aria-hidden />
            <span className="grow truncate">{textOf(message.content).slice(0, 300) || t.attachedImage}</span>
            {active?.running && delivery !== 'queue' && <Badge tone="accent">{t.steering}</Badge>}
            {active?.running && delivery === 'queue' && (
              <IconButton
                size="small"
                icon={CornerDownRight}
                label={t.steerNow}
                onClick={() => edit.mutate({ session, id, content: message.content, delivery: 'steer' })}
              />
            )}
            {!active?.running && index === 0 && (
              <Button size="small" onClick={() => resume.mutate({ session })}>
                {t.send}
              </Button>
            )}
            <IconButton
              size="small"
              icon={Pencil}
              label={words.edit}
              onClick={() => showDialog(close => <EditDialog session={session} queued={queued} close={close} />)}
            />
            <IconButton
              size="small"
              icon={X}
              label={words.remove}
              onClick={() => edit.mutate({ session, id, content: null, delivery })}
            />
          </li>
        )
      })}
    </ul>
  )
}

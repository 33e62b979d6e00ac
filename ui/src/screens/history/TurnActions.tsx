import { GitFork, Pencil, RefreshCw } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { promptsBefore, textOf, useAction } from '@/client'
import { Button, Dialog, ErrorNotice, Field, IconButton, matchesShortcut, reportError, showDialog, Textarea } from '@/design'
import { words } from '@/i18n'
import type { Part } from '@/protocol'
import type { MessageProps, TurnProps } from '@/slots'
import { openFork } from './actions'
import { t } from './messages'

export function TurnActions({ session, turn }: TurnProps): ReactNode {
  const fork = useAction('session.fork', { onSuccess: openFork })
  const resend = useAction('session.resend', { onSuccess: openFork })
  const args = { session: session.id, turn }
  return (
    !session.parent && (
      <>
        <IconButton
          size="small"
          icon={RefreshCw}
          label={t.regenerate}
          busy={resend.isPending}
          onClick={() => resend.mutate(args)}
        />
        <IconButton size="small" icon={GitFork} label={t.forkHere} busy={fork.isPending} onClick={() => fork.mutate(args)} />
      </>
    )
  )
}

export function EditAndResend(props: MessageProps): ReactNode {
  const open = async (): Promise<void> => {
    // A message that steered a turn is sent again behind those that came before it in that turn.
    const earlier = await promptsBefore(props.session.id, props.event.seq)
    showDialog(close => <EditDialog {...props} earlier={earlier} close={close} />)
  }
  return (
    !props.session.parent && (
      <IconButton size="small" icon={Pencil} label={t.editAndResend} onClick={() => open().catch(reportError)} />
    )
  )
}

function EditDialog({ session, turn, event, earlier, close }: MessageProps & { earlier: Part[]; close: () => void }): ReactNode {
  const [text, setText] = useState(textOf(event.data.content))
  const resend = useAction('session.resend', {
    inlineError: true,
    onSuccess: fork => {
      close()
      openFork(fork)
    },
  })
  const images = event.data.content.filter(part => 'image' in part)
  const submit = (): void => {
    if (!resend.isPending) resend.mutate({ session: session.id, turn, content: [...earlier, { text }, ...images] })
  }
  const footer = (
    <>
      <Button onClick={close}>{words.cancel}</Button>
      <Button type="submit" variant="primary" busy={resend.isPending} disabled={!text.trim()}>
        {t.resend}
      </Button>
    </>
  )
  return (
    <Dialog size="medium" title={t.editAndResend} description={t.editHint} footer={footer} onClose={close} onSubmit={submit}>
      <Field label={t.message}>
        <Textarea
          rows={8}
          value={text}
          onValue={setText}
          onKeyDown={key => matchesShortcut(key.nativeEvent, 'Mod+Enter') && submit()}
        />
      </Field>
      <ErrorNotice error={resend.error} />
    </Dialog>
  )
}

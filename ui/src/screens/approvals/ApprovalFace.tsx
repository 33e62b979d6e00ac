import { ShieldQuestion } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { Button, Checkbox, classes, Input, isComposing } from '@/design'
import type { GrantSpan } from '@/protocol'
import { AskCard, type AskFaceProps, CardFace } from '@/slots'
import { t } from './messages'
import { canBeRemembered, describeNeed } from './needs'

export function ApprovalFace({ session, pending, ask, answer }: AskFaceProps<'approval'>): ReactNode {
  const [feedback, setFeedback] = useState('')
  const [wholeServer, setWholeServer] = useState(false)
  const server = ask.needs.find(need => need.kind === 'server')
  const deny = (): void => answer({ kind: 'deny', feedback: feedback.trim() })
  const allow = (span: GrantSpan): void => {
    const widened = ask.needs.map(need => (need.kind === 'server' ? { ...need, tool: null } : need))
    answer({ kind: 'allow', span, instead: wholeServer && span !== 'once' ? widened : null })
  }
  const footer = (
    <>
      <Input
        style={{ flex: '1 1 220px' }}
        aria-label={t.feedback}
        placeholder={t.feedback}
        value={feedback}
        onValue={setFeedback}
        onKeyDown={event => event.key === 'Enter' && !isComposing(event) && feedback.trim() && deny()}
      />
      <div className="row wrap end">
        <Button onClick={deny}>{t.deny}</Button>
        {ask.needs.every(canBeRemembered) && (
          <>
            <Button onClick={() => allow('workspace')}>{t.workspace}</Button>
            <Button onClick={() => allow('session')}>{t.session}</Button>
          </>
        )}
        <Button variant="primary" onClick={() => allow('once')}>
          {ask.preview?.kind === 'plugin' ? t.allow : t.once}
        </Button>
      </div>
    </>
  )
  return (
    <AskCard session={session} pending={pending} icon={ShieldQuestion} title={t.title(pending.opened.tool)} footer={footer}>
      {ask.needs.map(need => {
        const { icon: Icon, text } = describeNeed(need)
        return (
          <p key={text} className={classes('row strong', need.kind === 'unconfined' && 'tone-danger')}>
            <Icon aria-hidden />
            <span className="prewrap">{text}</span>
          </p>
        )
      })}
      {ask.preview && <CardFace card={ask.preview} />}
      {ask.reason && (
        <p className="muted prewrap">
          {t.reason} {ask.reason}
        </p>
      )}
      {server?.tool && <Checkbox label={t.wholeServer(server.server)} checked={wholeServer} onChange={setWholeServer} />}
    </AskCard>
  )
}

import { ClipboardList } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { Badge, Button, CopyButton, Input, isComposing, Markdown, Notice, Tooltip } from '@/design'
import { useHasRow } from '@/screens/presets/useHasRow'
import { AskCard, type AskFaceProps, type ComposerToolProps, textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import styles from './steering.module.css'

export function PlanSwitch({ choices, onChoose }: ComposerToolProps): ReactNode {
  const canPlan = useHasRow(choices.preset, 'plan-mode')
  const on = choices.plan === true
  return (
    (on || canPlan) && (
      <Tooltip text={t.planHint}>
        <Button
          className={styles.switch}
          variant="ghost"
          size="small"
          icon={ClipboardList}
          aria-pressed={on}
          onClick={() => onChoose({ plan: !on })}
        >
          {t.plan}
        </Button>
      </Tooltip>
    )
  )
}

export function PlanAsk({ session, pending, ask, answer }: AskFaceProps<'plan'>): ReactNode {
  const [feedback, setFeedback] = useState('')
  const sendBack = (): void => answer({ kind: 'deny', feedback: feedback.trim() })
  const hasFeedback = feedback.trim() !== ''
  const footer = (
    <>
      <Input
        className={styles.feedback}
        aria-label={t.planFeedback}
        placeholder={t.planFeedback}
        value={feedback}
        onValue={setFeedback}
        onKeyDown={event => event.key === 'Enter' && !isComposing(event) && hasFeedback && sendBack()}
      />
      <Button variant={hasFeedback ? 'primary' : 'default'} onClick={sendBack}>
        {t.sendBack}
      </Button>
      {/* An approval carries no words, so what was typed would be lost. */}
      <Button
        variant={hasFeedback ? 'default' : 'primary'}
        disabled={hasFeedback}
        onClick={() => answer({ kind: 'allow', span: 'once' })}
      >
        {t.approve}
      </Button>
    </>
  )
  return (
    <AskCard session={session} pending={pending} icon={ClipboardList} title={t.planReady} footer={footer}>
      <Markdown text={ask.plan} />
    </AskCard>
  )
}

export function PlanFace(props: ToolFaceProps): ReactNode {
  const plan = textArgument(props.call, 'plan')
  const answer = props.call.asked?.answer
  const verdict =
    answer?.kind === 'allow' ? <Badge tone="success">{t.approved}</Badge> : answer?.kind === 'deny' && <Badge>{t.sentBack}</Badge>
  const heading = /[^#\s][^\n]{0,200}/.exec(plan)?.[0]
  return (
    <ToolCard
      {...props}
      icon={ClipboardList}
      title={t.plan}
      summary={heading}
      detail={verdict}
      actions={<CopyButton text={plan} />}
    >
      <Markdown text={plan} />
      {answer?.kind === 'deny' && answer.feedback && <Notice>{answer.feedback}</Notice>}
    </ToolCard>
  )
}

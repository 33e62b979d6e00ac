import { Wrench } from 'lucide-react'
import type { ReactNode } from 'react'
import { useLive } from '@/client/live'
import { Badge, CodeBlock, Contained, Disclosure, type DisclosureProps, JsonBlock } from '@/design'
import { formatDuration, hostText } from '@/i18n'
import type { Card } from '@/protocol'
import { Images } from './Images'
import { t } from './messages'
import { face, Parts, slot } from './registry'
import styles from './slots.module.css'
import type { CallView, ToolFaceProps } from './types'

export function textArgument(call: CallView, name: string): string {
  const value = call.args[name]
  return typeof value === 'string' ? value : ''
}

function Status({ call }: { call: CallView }): ReactNode {
  const answer = call.asked?.ask.kind === 'approval' ? call.asked.answer?.kind : undefined
  const took = call.started && call.ended && !call.asked ? call.ended - call.started : 0
  if (call.status === 'waiting') return <Badge tone="warning">{t.waiting}</Badge>
  if (answer === 'deny') return <Badge tone="warning">{t.denied}</Badge>
  return (
    <>
      {answer === 'allow' && <Badge>{t.approved}</Badge>}
      {call.status === 'failed' && <Badge tone="danger">{t.failed}</Badge>}
      {took >= 1000 && formatDuration(took)}
    </>
  )
}

interface ToolCardProps extends ToolFaceProps, Omit<DisclosureProps, 'id' | 'busy'> {
  /** Set when `children` already show a failure's text. */
  showsFailure?: boolean
}

/** The frame of every tool's face: one line that opens. It adds the call's status, a failure's text and nested calls. */
export function ToolCard({
  session,
  call,
  icon = Wrench,
  summary,
  detail,
  actions,
  showsFailure,
  children,
  ...line
}: ToolCardProps): ReactNode {
  const failure = call.status === 'failed' && !showsFailure && <CodeBlock code={hostText(call.text)} wrap />
  const cause = failure && !call.asked && hostText(call.text).slice(0, 200).split('\n')[0]
  const subject = cause && typeof summary === 'string' && cause.includes(summary) ? undefined : summary
  return (
    <div className={styles.call} data-tool={call.name} data-status={call.status}>
      <Disclosure
        {...line}
        id={`call ${call.seq} ${call.id}`}
        icon={icon}
        summary={
          cause ? (
            <>
              {subject} {subject && '·'} {cause}
            </>
          ) : (
            summary
          )
        }
        busy={call.status === 'running'}
        detail={
          <>
            {detail}
            <Status call={call} />
          </>
        }
        actions={
          <span className={styles.actions}>
            {actions}
            <Parts of={slot('callActions')} props={{ session, call }} />
          </span>
        }
      >
        {(children || failure) && (
          <>
            {children}
            {failure}
          </>
        )}
      </Disclosure>
      {call.children.length > 0 && (
        <div className={styles.nested}>
          {call.children.map(child => (
            <ToolFace key={child.id} session={session} call={child} />
          ))}
        </div>
      )}
    </div>
  )
}

export function ToolFace({ session, call }: ToolFaceProps): ReactNode {
  const Face = face<ToolFaceProps>('toolFaces', call.name) ?? GenericFace
  const printed = useLive(session.id, live => (call.result ? undefined : live.output.get(call.id)))
  return (
    <Contained inline>
      <Face session={session} call={printed ? { ...call, text: printed } : call} />
    </Contained>
  )
}

/** Arguments and result, for a tool with no face of its own. */
export function GenericFace(props: ToolFaceProps & Partial<Pick<DisclosureProps, 'icon' | 'title'>>): ReactNode {
  const { call } = props
  const card = call.result?.card
  const summary = Object.values(call.args).find(value => typeof value === 'string')
  return (
    <ToolCard title={call.name} summary={summary?.slice(0, 200)} defaultOpen={Boolean(card)} {...props}>
      {Object.keys(call.args).length > 0 && !card && <JsonBlock value={call.args} />}
      {card ? <CardFace card={card} /> : call.status !== 'failed' && call.text && <CodeBlock code={call.text} wrap />}
      <Images parts={call.result?.content ?? []} />
    </ToolCard>
  )
}

export function CardFace({ card }: { card: Card }): ReactNode {
  const Face = face<{ card: Card }>('cardFaces', card.kind)
  return <Contained inline>{Face ? <Face card={card} /> : <JsonBlock value={card} />}</Contained>
}

import { Bot, Check, CircleDashed, CircleSlash, Workflow, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { openSession, useCommand } from '@/client'
import { Badge, Button, CodeBlock, Disclosure, IconButton, List, Spinner } from '@/design'
import { textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import { type Child, type Phase, phasesOf } from './phases'
import styles from './programs.module.css'

const SHOWN_AT_FIRST = 12

export function WorkflowFace(props: ToolFaceProps): ReactNode {
  const { session, call } = props
  const query = { types: ['workflow/progress'], after: call.seq }
  const events = useCommand('session.events', { session: session.id, query }, { events: ['workflow/progress'] })
  const steps = (events.data ?? []).flatMap(event =>
    event.type === 'workflow/progress' && event.data.call === call.id ? [event.data.step] : [],
  )
  const phases = phasesOf(steps, call.result !== undefined)
  const children = phases.flatMap(phase => phase.children)
  const count = (state: Child['state']): number => children.filter(child => child.state === state).length
  const meta = call.args.meta as { name?: unknown } | null | undefined
  const detail = children.length > 0 && (
    <>
      <span>{t.progress(count('done'), children.length)}</span>
      {count('failed') > 0 && call.status !== 'failed' && <Badge tone="danger">{t.failures(count('failed'))}</Badge>}
    </>
  )
  const summary = typeof meta?.name === 'string' ? meta.name : undefined
  return (
    <ToolCard {...props} icon={Workflow} title={t.workflow} summary={summary} detail={detail} defaultOpen showsFailure>
      {phases.map(phase => (
        <PhaseView key={phase.title} phase={phase} />
      ))}
      {call.text && <CodeBlock code={call.text} title={t.output} wrap follow={!call.result} maxHeight={200} />}
      <Disclosure title={t.script}>
        <CodeBlock code={textArgument(call, 'script')} language="js" firstLine={1} />
      </Disclosure>
    </ToolCard>
  )
}

function PhaseView({ phase }: { phase: Phase }): ReactNode {
  const [showsAll, setShowsAll] = useState(false)
  const matters = (child: Child, index: number): boolean =>
    index < SHOWN_AT_FIRST || child.state === 'running' || child.state === 'failed'
  const shown = showsAll ? phase.children : phase.children.filter(matters)
  return (
    <div className="stack tight">
      {phase.title && <p className="small strong">{phase.title}</p>}
      {shown.length > 0 && (
        <List>
          {shown.map(child => (
            <ChildLine key={child.number} child={child} />
          ))}
        </List>
      )}
      {shown.length < phase.children.length && (
        <Button size="small" variant="ghost" onClick={() => setShowsAll(true)}>
          {t.showAll(phase.children.length)}
        </Button>
      )}
    </div>
  )
}

const marks: Record<Child['state'], ReactNode> = {
  queued: <CircleDashed className="muted" aria-hidden />,
  running: <Spinner />,
  done: <Check className="tone-success" aria-hidden />,
  failed: <X className="tone-danger" aria-hidden />,
  stopped: <CircleSlash className="muted" aria-hidden />,
}

function ChildLine({ child: { label, state, error, session } }: { child: Child }): ReactNode {
  return (
    <div className={`row ${styles.child}`} data-state={state}>
      {marks[state]}
      <div className="grow">
        <p className="truncate">{label}</p>
        {error && <p className="small tone-danger prewrap">{error}</p>}
      </div>
      {state !== 'done' && state !== 'running' && <Badge tone={state === 'failed' ? 'danger' : undefined}>{t[state]}</Badge>}
      {session && <IconButton size="small" icon={Bot} label={t.transcript} onClick={() => openSession(session)} />}
    </div>
  )
}

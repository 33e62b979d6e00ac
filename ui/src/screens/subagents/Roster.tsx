import type { UseQueryResult } from '@tanstack/react-query'
import { Bot, CircleStop } from 'lucide-react'
import type { ReactNode } from 'react'
import { VList } from 'virtua'
import { openPanel, openSession, useAction, useCommand } from '@/client'
import { Badge, Button, EmptyState, IconButton, Loaded, type Tone } from '@/design'
import type { CommandError, SessionId, Subagent, SubagentState } from '@/protocol'
import type { SessionProps } from '@/slots'
import { t } from './messages'
import styles from './subagents.module.css'

const tones: Record<SubagentState, Tone> = { running: 'accent', done: 'success', stopped: 'neutral', failed: 'danger' }

export function useSubagents(session: SessionId): UseQueryResult<Subagent[], CommandError> {
  return useCommand('subagents.list', { session }, { topic: 'active' })
}

export function StateBadge({ state }: { state: SubagentState }): ReactNode {
  return <Badge tone={tones[state]}>{t[state]}</Badge>
}

export function SubagentRow({ child, shown }: { child: Subagent; shown?: boolean }): ReactNode {
  const stop = useAction('session.stop')
  const { session, label, depth, state, failure } = child
  return (
    <div className={`row ${styles.child}`} style={{ marginLeft: (depth - 1) * 16 }}>
      <button type="button" className="grow" aria-current={shown} onClick={() => openSession(session)}>
        <span className="truncate">{label}</span>
        {failure && <span className="small muted prewrap">{failure}</span>}
      </button>
      <StateBadge state={state} />
      {state === 'running' && (
        <IconButton size="small" icon={CircleStop} label={t.stop(label)} onClick={() => stop.mutate({ session })} />
      )}
    </div>
  )
}

/** In a subagent's transcript it lists the siblings too, so that the user can step from one to the next. */
export function SubagentsPanel({ session }: SessionProps): ReactNode {
  return (
    <Loaded query={useSubagents(session.parent ?? session.id)}>
      {children =>
        children.length === 0 ? (
          <EmptyState icon={Bot} title={t.none} description={t.noneDescription} />
        ) : (
          <VList className="grow" style={{ padding: 'var(--space-2)' }} data={children}>
            {child => <SubagentRow key={child.session} child={child} shown={child.session === session.id} />}
          </VList>
        )
      }
    </Loaded>
  )
}

export function WorkingSubagents({ session }: SessionProps): ReactNode {
  const count = useSubagents(session.id).data?.filter(child => child.state === 'running').length ?? 0
  return (
    count > 0 && (
      <Button variant="ghost" size="small" icon={Bot} onClick={() => openPanel('subagents')}>
        {t.working(count)}
      </Button>
    )
  )
}

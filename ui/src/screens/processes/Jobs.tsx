import type { UseQueryResult } from '@tanstack/react-query'
import { Activity, CircleStop } from 'lucide-react'
import type { ReactNode } from 'react'
import { openPanel, useAction, useCommand } from '@/client'
import { Badge, Button, CodeBlock, EmptyState, IconButton, Loaded } from '@/design'
import { formatDuration } from '@/i18n'
import type { CommandError, JobSummary, SessionId } from '@/protocol'
import type { SessionProps } from '@/slots'
import { ExitBadge } from './ExitBadge'
import { t } from './messages'
import styles from './processes.module.css'

export function useJobs(session: SessionId): UseQueryResult<JobSummary[], CommandError> {
  return useCommand('jobs.list', { session }, { topic: 'jobs' })
}

export function RunningJobs({ session }: SessionProps): ReactNode {
  const count = useJobs(session.id).data?.filter(job => job.state.kind === 'running').length ?? 0
  return (
    count > 0 && (
      <Button variant="ghost" size="small" icon={Activity} onClick={() => openPanel('jobs')}>
        {t.runningJobs(count)}
      </Button>
    )
  )
}

function JobRow({ session, job, chosen }: { session: SessionId; job: JobSummary; chosen: boolean }): ReactNode {
  const kill = useAction('jobs.kill')
  const { state } = job
  return (
    <li className={`row ${styles.job}`} data-chosen={chosen}>
      <button type="button" className="grow" aria-current={chosen} onClick={() => openPanel('jobs', job.id)}>
        <code className={`truncate ${styles.command}`}>{job.command}</code>
        <span className="small muted">{job.ended ? `${job.id} · ${formatDuration(job.ended - job.started)}` : job.id}</span>
      </button>
      {state.kind === 'killed' ? <Badge>{t.stopped}</Badge> : <ExitBadge code={state.kind === 'exited' ? state.code : null} />}
      {state.kind === 'running' && (
        <IconButton
          size="small"
          icon={CircleStop}
          label={t.stopJob(job.id)}
          busy={kill.isPending}
          onClick={() => kill.mutate({ session, id: job.id })}
        />
      )}
    </li>
  )
}

function JobOutput({ session, job }: { session: SessionId; job: JobSummary }): ReactNode {
  const output = useCommand('jobs.read', { session, id: job.id }, { topic: ['jobs', 'jobOutput'] })
  const silence = job.state.kind === 'running' ? t.noOutputYet : t.noOutput
  return (
    <div className={`grow padded ${styles.output}`}>
      <Loaded query={output}>
        {text => (text ? <CodeBlock code={text} maxHeight="none" wrap follow /> : <p className="muted">{silence}</p>)}
      </Loaded>
    </div>
  )
}

export function JobsPanel({ session, item }: SessionProps & { item?: string }): ReactNode {
  return (
    <Loaded query={useJobs(session.id)}>
      {jobs => {
        const chosen = jobs.find(job => job.id === item) ?? jobs.findLast(job => job.state.kind === 'running') ?? jobs.at(-1)
        if (!chosen) return <EmptyState icon={Activity} title={t.noJobs} description={t.noJobsDescription} />
        return (
          <>
            <ul className={`scroll ${styles.jobs}`}>
              {jobs.toReversed().map(job => (
                <JobRow key={job.id} session={session.id} job={job} chosen={job === chosen} />
              ))}
            </ul>
            <JobOutput key={chosen.id} session={session.id} job={chosen} />
          </>
        )
      }}
    </Loaded>
  )
}

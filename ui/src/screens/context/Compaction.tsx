import type { ReactNode } from 'react'
import { useCommand, useIsRunning } from '@/client'
import { Notice, Spinner } from '@/design'
import { formatCount, hostText } from '@/i18n'
import type { EventFaceProps, SessionProps } from '@/slots'
import styles from './context.module.css'
import { t } from './messages'

export function CompactingStrip({ session }: SessionProps): ReactNode {
  // A turn's end is listed because a stopped compaction logs no end of its own.
  const types = ['compaction/start', 'compaction/end', 'turn/end'] as const
  const query = { types: [...types], tail: true, limit: 1 }
  const latest = useCommand('session.events', { session: session.id, query }, { events: [...types] }).data?.[0]
  return (
    useIsRunning(session.id) &&
    latest?.type === 'compaction/start' && (
      <div className={`card row muted ${styles.strip}`} role="status">
        <Spinner />
        {t.compacting}
      </div>
    )
  )
}

export function CompactionMark({ event }: EventFaceProps<'compaction/end'>): ReactNode {
  const { before, after, problem } = event.data
  return (
    <>
      {problem && <Notice tone="warning">{hostText(problem)}</Notice>}
      {after < before && (
        <p className={`row small muted ${styles.mark}`}>{t.compacted(formatCount(before), formatCount(after))}</p>
      )}
    </>
  )
}

import { Play, RefreshCw } from 'lucide-react'
import { type ReactNode, useDeferredValue } from 'react'
import { type EventOf, openSettings, useAction } from '@/client'
import { useLive } from '@/client/live'
import { Button, CopyButton, Disclosure, Explanation, Notice } from '@/design'
import { formatCost, formatCount, formatDateTime, formatDuration, words } from '@/i18n'
import type { Failure, Millis } from '@/protocol'
import { Parts, type SessionProps, slot } from '@/slots'
import styles from './chat.module.css'
import { Reasoning, Reply } from './MessageRows'
import { failureCures, failureTitles, t } from './messages'
import type { Row } from './rows'
import { useNow } from './useNow'

export function PastRetry({ event }: { event: EventOf<'request/retry'> }): ReactNode {
  const { attempt, failure } = event.data
  return (
    <Disclosure
      icon={RefreshCw}
      title={<span className="muted">{t.retried(attempt)}</span>}
      summary={failureTitles[failure.kind]}
    >
      <p className="muted prewrap">{failure.message}</p>
    </Disclosure>
  )
}

export function ComingRetry({ session, event }: SessionProps & { event: EventOf<'request/retry'> }): ReactNode {
  const { attempt, of, delayMs, failure } = event.data
  const seconds = Math.round((event.time + delayMs - useNow()) / 1000)
  const answering = useLive(session.id, live => (live.text || live.reasoning || live.call) && 'yes')
  const stop = useAction('session.stop')
  if (answering) return <PastRetry event={event} />
  const cancel = (
    <Button size="small" onClick={() => stop.mutate({ session: session.id })}>
      {words.cancel}
    </Button>
  )
  return (
    <div className={styles.block}>
      <Notice tone="warning" title={t.retrying(attempt, of, seconds)} actions={cancel}>
        <Explanation error={failure} cure={failureTitles[failure.kind]} />
      </Notice>
    </div>
  )
}

function Cures({ session, failure }: SessionProps & { failure: Failure }): ReactNode {
  const retry = useAction('session.retry')
  const send = useAction('session.send')
  return (
    <>
      {['settings', 'key', 'quota', 'rejected', 'network', 'overflow'].includes(failure.kind) && (
        <Button size="small" onClick={() => openSettings('providers', session.settings.model?.split('/')[0])}>
          {t.openProviders}
        </Button>
      )}
      {failure.kind === 'overflow' && (
        <Button
          size="small"
          onClick={() => send.mutate({ session: session.id, content: [{ text: '/compact' }], delivery: 'queue' })}
        >
          {t.compact}
        </Button>
      )}
      <Button size="small" busy={retry.isPending} onClick={() => retry.mutate({ session: session.id })}>
        {words.retry}
      </Button>
    </>
  )
}

function Resume({ session }: SessionProps): ReactNode {
  const retry = useAction('session.retry')
  return (
    <Button size="small" icon={Play} onClick={() => retry.mutate({ session: session.id })}>
      {t.resume}
    </Button>
  )
}

/** `resumable` when this is the last turn and nothing runs. */
export function TurnEnd({
  session,
  row,
  resumable,
}: SessionProps & { row: Extract<Row, { kind: 'end' }>; resumable: boolean }): ReactNode {
  const { event, start, totals } = row
  const end = event.data
  const halted = end.reason === 'stopped' ? t.stopped : end.reason === 'interrupted' ? t.interrupted : undefined
  const facts = [
    halted,
    start && end.reason !== 'interrupted' && formatDuration(event.time - start.time),
    totals.whole && totals.output > 0 && t.tokens(formatCount(totals.output)),
    totals.whole && totals.cost > 0 && formatCost(totals.cost),
    totals.model.slice(totals.model.indexOf('/') + 1),
  ]
  return (
    <div className={`stack tight ${styles.end}`} data-turn-end={end.reason}>
      {end.reason === 'failed' && (
        <div className={styles.block}>
          <Notice tone="danger" title={failureTitles[end.failure.kind]}>
            <Explanation error={end.failure} cure={failureCures[end.failure.kind]} />
            {resumable && (
              <div className={`row wrap ${styles.cures}`}>
                <Cures session={session} failure={end.failure} />
              </div>
            )}
          </Notice>
        </div>
      )}
      <div className="row">
        <div className={styles.turnActions}>
          {totals.reply && <CopyButton text={totals.reply} label={t.copyReply} />}
          {start && (
            <Parts of={slot('turnActions')} props={{ session, turn: start.data.turn, firstSeq: start.seq, lastSeq: event.seq }} />
          )}
        </div>
        <span className="small muted truncate" title={formatDateTime(event.time)}>
          {facts.filter(Boolean).join(' · ')}
        </span>
        {halted && resumable && <Resume session={session} />}
      </div>
    </div>
  )
}

/** The log ends in mid-turn and nothing runs here: its process was killed, or is another one. */
export function UnfinishedTurn({ session }: SessionProps): ReactNode {
  return (
    <div className={styles.block}>
      <Notice actions={!session.parent && <Resume session={session} />}>{t.unfinished}</Notice>
    </div>
  )
}

function Elapsed({ since }: { since: Millis }): ReactNode {
  const seconds = Math.floor((useNow() - since) / 1000)
  return seconds > 1 && formatDuration(seconds * 1000)
}

/** The reply as it streams. `quiet` when the row above already shows what is going on. */
export function LiveReply({ session, since, quiet }: SessionProps & { since?: Millis; quiet: boolean }): ReactNode {
  const text = useLive(session.id, live => live.text)
  const shownText = useDeferredValue(text)
  const reasoning = useLive(session.id, live => live.reasoning)
  const call = useLive(session.id, live => live.call)
  return (
    <>
      {reasoning && <Reasoning text={reasoning} busy={!text && !call} />}
      {text && <Reply text={shownText} />}
      {(call || !(quiet || text || reasoning)) && (
        <Disclosure
          busy
          title={<span className="muted">{call ? t.preparing(call) : t.working}</span>}
          summary={since && <Elapsed since={since} />}
        />
      )}
    </>
  )
}

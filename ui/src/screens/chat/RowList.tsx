import { ArrowDown } from 'lucide-react'
import { type ReactNode, useEffect, useEffectEvent, useMemo, useRef, useState } from 'react'
import { Virtualizer, type VirtualizerHandle } from 'virtua'
import { useStore } from 'zustand'
import { type Reveal, useIsRunning } from '@/client'
import { Contained, DisclosureMemory, IconButton } from '@/design'
import type { SessionProps } from '@/slots'
import styles from './chat.module.css'
import { ChatRow } from './ChatRow'
import { FindBar, useFind } from './FindBar'
import { t } from './messages'
import type { Row } from './rows'
import type { Transcript } from './transcript'
import { LiveReply, UnfinishedTurn } from './TurnRows'
import { START_MARGIN, useBookmark } from './useBookmark'
import { useFollowEnd } from './useFollowEnd'

/** Earlier events are loaded when the top is this many pixels away. */
const LOOKAHEAD = 600

function isBusyCall(row: Row): boolean {
  return row.kind === 'call' && (row.call.status === 'running' || row.call.status === 'waiting')
}

export function RowList({ session, transcript, reveal }: SessionProps & { transcript: Transcript; reveal?: Reveal }): ReactNode {
  const { rows, hasEarlier, prepended, turnStarted, pushed } = useStore(transcript.store)
  const running = useIsRunning(session.id)
  const finding = useFind(state => state.opened > 0)
  const scroller = useRef<HTMLDivElement>(null)
  const list = useRef<VirtualizerHandle>(null)
  const [following, setFollowing] = useFollowEnd(scroller)
  const [opened] = useState(() => new Map<string, boolean>())
  const [marked, setMarked] = useState<{ key: string }>()
  const keepPlace = useBookmark({ session: session.id, transcript, list, following, setFollowing, resumes: !reveal })

  const show = (row: Row | undefined): void => {
    if (!row) return
    opened.set(row.kind === 'call' ? `call ${row.call.seq} ${row.call.id}` : row.key, true)
    setFollowing(false)
    // A row that is drawn and marked already stays put, so that stepping through its matches does not jump.
    if (row.key !== marked?.key || !scroller.current?.querySelector('[data-marked]')) setMarked({ key: row.key })
  }
  const scrollToMarked = useEffectEvent(() =>
    list.current?.scrollToIndex(
      rows.findIndex(row => row.key === marked?.key),
      { align: 'start', offset: -80 },
    ),
  )
  useEffect(() => void (marked && scrollToMarked()), [marked])

  const showSeq = useEffectEvent((seq: number) => show(transcript.store.getState().rows[transcript.rowOf(seq)]))
  useEffect(() => {
    if (reveal) void transcript.loadBackTo(reveal.seq).then(() => showSeq(reveal.seq))
  }, [transcript, reveal])

  const loadIfNearTop = (): void => {
    const box = scroller.current
    const nearTop = box && (following ? box.scrollHeight - box.clientHeight : box.scrollTop) < LOOKAHEAD
    if (hasEarlier && nearTop) void transcript.loadEarlier()
  }
  const loadIfShort = useEffectEvent(loadIfNearTop)
  useEffect(() => void (rows.length < 30 && loadIfShort()), [rows])

  // What the user has just sent is what they want to see.
  const last = rows.at(-1)
  const sent = useRef(last)
  useEffect(() => {
    if (rows.slice(-4).some(row => row.kind === 'user' && row.seq > (sent.current?.seq ?? 0))) setFollowing(true)
    sent.current = rows.at(-1)
  }, [rows, setFollowing])

  const unattended = turnStarted !== undefined && !running && !pushed
  const lastOfTurn = useMemo(() => rows.findLast(row => row.kind !== 'event' && row.kind !== 'injected'), [rows])
  return (
    <div className={styles.viewport}>
      {finding && <FindBar transcript={transcript} scroller={scroller} onShow={show} onClose={() => setMarked(undefined)} />}
      <DisclosureMemory value={opened}>
        <div ref={scroller} className={styles.scroller} role="region" aria-label={t.conversation} tabIndex={0}>
          <div className={styles.content} data-unattended={unattended || undefined}>
            <Virtualizer
              ref={list}
              scrollRef={scroller}
              data={rows}
              shift={prepended}
              startMargin={START_MARGIN}
              bufferSize={400}
              onScroll={() => {
                keepPlace()
                loadIfNearTop()
              }}
            >
              {row => (
                <div key={row.key} className={styles.row} data-marked={row.key === marked?.key || undefined}>
                  <Contained key={String(row.key === marked?.key)} inline>
                    <ChatRow session={session} row={row} now={row !== lastOfTurn ? undefined : running ? 'running' : 'idle'} />
                  </Contained>
                </div>
              )}
            </Virtualizer>
            {unattended && <UnfinishedTurn session={session} />}
            {running && (
              <div className={styles.row}>
                <LiveReply
                  session={session}
                  since={turnStarted}
                  quiet={last?.kind === 'retry' || rows.slice(-20).some(isBusyCall)}
                />
              </div>
            )}
          </div>
        </div>
      </DisclosureMemory>
      {!following && (
        <IconButton
          variant="default"
          className={styles.toLatest}
          icon={ArrowDown}
          label={t.toLatest}
          onClick={() => setFollowing(true)}
        />
      )}
    </div>
  )
}

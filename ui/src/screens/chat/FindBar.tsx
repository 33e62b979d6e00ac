import { ChevronDown, ChevronUp, X } from 'lucide-react'
import {
  type KeyboardEvent,
  type ReactNode,
  type RefObject,
  useDeferredValue,
  useEffect,
  useEffectEvent,
  useMemo,
  useRef,
  useState,
} from 'react'
import { create, useStore } from 'zustand'
import { IconButton, isComposing, SearchInput } from '@/design'
import { words } from '@/i18n'
import styles from './chat.module.css'
import { markMatches, type Match, matchesIn } from './matches'
import { t } from './messages'
import type { Row } from './rows'
import type { Transcript } from './transcript'

/** Counts requests to find, so that each one focuses the field; zero when the bar is closed. */
export const useFind = create(() => ({ opened: 0 }))

interface FindBarProps {
  transcript: Transcript
  scroller: RefObject<HTMLElement | null>
  onShow: (row: Row | undefined) => void
  onClose: () => void
}

export function FindBar({ transcript, scroller, onShow, onClose }: FindBarProps): ReactNode {
  const { rows, hasEarlier } = useStore(transcript.store)
  const [typed, setTyped] = useState('')
  const query = useDeferredValue(typed)
  const [current, setCurrent] = useState<Match>()
  const input = useRef<HTMLInputElement>(null)
  const opened = useFind(state => state.opened)
  const matches = useMemo(() => matchesIn(rows, query), [rows, query])
  const position = matches.findIndex(({ row, nth }) => row.key === current?.row.key && nth === current.nth)
  const go = (index: number): void => {
    const match = matches.at(index % matches.length)
    setCurrent(match && { ...match })
    onShow(match?.row)
  }
  const goToLatest = useEffectEvent(() => go(-1))

  useEffect(() => void transcript.loadBackTo(0), [transcript])
  useEffect(() => {
    input.current?.focus()
    input.current?.select()
  }, [opened])
  useEffect(() => goToLatest(), [query, hasEarlier])
  useEffect(
    () =>
      query && scroller.current && 'highlights' in CSS ? markMatches(scroller.current, query, current?.nth ?? 0) : undefined,
    [query, current, scroller],
  )

  const close = (): void => {
    useFind.setState({ opened: 0 })
    onClose()
    scroller.current?.focus()
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    if (isComposing(event)) return
    if (event.key === 'Escape') close()
    else if (event.key === 'Enter' && event.target === input.current) go(position + (event.shiftKey ? 1 : -1))
    else return
    event.preventDefault()
  }
  return (
    <div className={`floating row tight ${styles.find}`} role="search" onKeyDown={onKeyDown}>
      <SearchInput ref={input} label={t.find} value={typed} onValue={setTyped} />
      <span className="small muted numeric" role="status">
        {query && (matches.length > 0 ? `${position + 1} / ${matches.length}` : words.noMatches)}
      </span>
      <IconButton
        size="small"
        icon={ChevronUp}
        label={t.previous}
        shortcut="Enter"
        disabled={matches.length === 0}
        onClick={() => go(position - 1)}
      />
      <IconButton
        size="small"
        icon={ChevronDown}
        label={t.next}
        shortcut="Shift+Enter"
        disabled={matches.length === 0}
        onClick={() => go(position + 1)}
      />
      <IconButton size="small" icon={X} label={words.close} onClick={close} />
    </div>
  )
}

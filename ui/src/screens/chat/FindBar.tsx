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
import { t } from './messages'
import { type Row, rowText } from './rows'
import type { Transcript } from './transcript'

/** Counts requests to find, so that each one focuses the field; zero when the bar is closed. */
export const useFind = create(() => ({ opened: 0 }))

function patternOf(query: string, flags: string): RegExp {
  return new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), flags)
}

/** Marks the words in whatever rows are drawn, without touching React's elements. */
function markMatches(root: HTMLElement, query: string): () => void {
  const pattern = patternOf(query, 'gi')
  const mark = (): void => {
    const highlight = new Highlight()
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT)
    for (let text = texts.nextNode(); text; text = texts.nextNode()) {
      for (const { index, 0: found } of (text.textContent ?? '').matchAll(pattern)) {
        highlight.add(
          new StaticRange({ startContainer: text, startOffset: index, endContainer: text, endOffset: index + found.length }),
        )
      }
    }
    CSS.highlights.set('found', highlight)
  }
  mark()
  const changes = new MutationObserver(mark)
  changes.observe(root, { childList: true, subtree: true })
  return () => {
    changes.disconnect()
    CSS.highlights.delete('found')
  }
}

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
  const [current, setCurrent] = useState<string>()
  const input = useRef<HTMLInputElement>(null)
  const opened = useFind(state => state.opened)
  const matches = useMemo(() => {
    const pattern = patternOf(query, 'i')
    return query ? rows.filter(row => pattern.test(rowText(row))) : []
  }, [rows, query])
  const position = matches.findIndex(row => row.key === current)
  const go = (index: number): void => {
    const row = matches.at(index % matches.length)
    setCurrent(row?.key)
    onShow(row)
  }
  const goToLatest = useEffectEvent(() => go(-1))

  useEffect(() => void transcript.loadBackTo(0), [transcript])
  useEffect(() => {
    input.current?.focus()
    input.current?.select()
  }, [opened])
  useEffect(() => goToLatest(), [query, hasEarlier])
  useEffect(
    () => (query && scroller.current && 'highlights' in CSS ? markMatches(scroller.current, query) : undefined),
    [query, scroller],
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

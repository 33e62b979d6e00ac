import { type RefObject, useEffect, useEffectEvent, useRef } from 'react'
import type { VirtualizerHandle } from 'virtua'
import type { Seq, SessionId } from '@/protocol'
import type { Transcript } from './transcript'

/** The padding above the first row. */
export const START_MARGIN = 16

interface Bookmark {
  seq: Seq
  key: string
  /** How far into that row the view begins, in pixels. */
  offset: number
}

/** Of the chats that were left anywhere but at their end. */
const bookmarks = new Map<SessionId, Bookmark>()

const nextFrame = (): Promise<number> => new Promise(requestAnimationFrame)

interface Reading {
  session: SessionId
  transcript: Transcript
  list: RefObject<VirtualizerHandle | null>
  following: boolean
  setFollowing: (follow: boolean) => void
  /** False when the chat was opened to show some event. */
  resumes: boolean
}

/** Brings the reader back to where they were before another tab or session. Call what it returns on each scroll. */
export function useBookmark({ session, transcript, list, following, setFollowing, resumes }: Reading): () => void {
  const left = useRef(resumes ? bookmarks.get(session) : undefined)
  const resume = useEffectEvent(({ key, offset }: Bookmark) => {
    const index = transcript.store.getState().rows.findIndex(row => row.key === key)
    if (index < 0) return
    setFollowing(false)
    list.current?.scrollToIndex(index, { align: 'start', offset })
  })
  useEffect(() => {
    const bookmark = left.current
    // Until the list has been drawn and measured it is so short that any place counts as its end.
    if (bookmark)
      void transcript
        .loadBackTo(bookmark.seq)
        .then(nextFrame)
        .then(nextFrame)
        .then(() => resume(bookmark))
  }, [transcript])
  useEffect(() => void (following && bookmarks.delete(session)), [following, session])
  return () => {
    if (following || !list.current) return
    const index = list.current.findItemIndex(list.current.scrollOffset)
    const row = transcript.store.getState().rows[index]
    const offset = list.current.scrollOffset - START_MARGIN - list.current.getItemOffset(index)
    if (row) bookmarks.set(session, { seq: row.seq, key: row.key, offset })
  }
}

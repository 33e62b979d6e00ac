import { type Row, rowText } from './rows'

/** The `nth` place in a row that holds the words, counted from 0. */
export interface Match {
  row: Row
  nth: number
}

/** One letter can be found a million times, and no one steps through that many in one row. */
const MOST_IN_A_ROW = 200
const MOST_MARKED = 2000

function placesOf(query: string, text: string, most: number): [start: number, end: number][] {
  const places: [number, number][] = []
  for (const { index, 0: found } of text.matchAll(new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi'))) {
    if (places.length >= most) break
    places.push([index, index + found.length])
  }
  return places
}

export function matchesIn(rows: readonly Row[], query: string): Match[] {
  return query ? rows.flatMap(row => placesOf(query, rowText(row), MOST_IN_A_ROW).map((_, nth) => ({ row, nth }))) : []
}

function rangesIn(root: Element, query: string): Range[] {
  const ranges: Range[] = []
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT)
  for (let text = texts.nextNode(); text; text = texts.nextNode()) {
    for (const [start, end] of placesOf(query, text.textContent ?? '', MOST_MARKED - ranges.length)) {
      const range = new Range()
      range.setStart(text, start)
      range.setEnd(text, end)
      ranges.push(range)
    }
  }
  return ranges
}

/** A row can be taller than the window, and can hold a block that scrolls. */
function bringIntoView(range: Range, root: HTMLElement): void {
  for (let box = range.startContainer.parentElement; box && root.contains(box); box = box.parentElement) {
    const [found, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()]
    // The bar covers the top of the conversation.
    const top = frame.top + (box === root ? 48 : 0)
    if (found.top < top || found.bottom > frame.bottom) box.scrollTop += found.top - (frame.top + frame.height / 2)
    if (box !== root && (found.left < frame.left || found.right > frame.right))
      box.scrollLeft += found.left - (frame.left + frame.width / 2)
  }
}

/** How long the list goes on placing a row that it was told to show. */
const SETTLING_MILLISECONDS = 200

/** Marks the words in whatever rows are drawn, without touching React's elements, and shows the `nth` in the marked row. */
export function markMatches(root: HTMLElement, query: string, nth: number): () => void {
  let showing: ReturnType<typeof setTimeout> | undefined
  const current = (): Range[] => {
    const row = root.querySelector('[data-marked]')
    return row
      ? rangesIn(row, query)
          .slice(0, nth + 1)
          .slice(-1)
      : []
  }
  const mark = (): void => {
    const chosen = current()
    CSS.highlights.set('found', new Highlight(...rangesIn(root, query)))
    CSS.highlights.set('found-current', new Highlight(...chosen))
    if (chosen.length > 0)
      showing ??= setTimeout(() => current().forEach(range => bringIntoView(range, root)), SETTLING_MILLISECONDS)
  }
  mark()
  const changes = new MutationObserver(mark)
  changes.observe(root, { childList: true, subtree: true })
  return () => {
    clearTimeout(showing)
    changes.disconnect()
    CSS.highlights.clear()
  }
}

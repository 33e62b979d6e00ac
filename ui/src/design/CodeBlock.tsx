import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from 'react'
import { words } from '@/i18n'
import { CopyButton } from './Button'
import { Highlighted } from './Highlighted'

export const LINES_AT_ONCE = 400

interface CodeBlockProps {
  code: string
  /** A name or an extension; see `languageOf`. */
  language?: string
  title?: ReactNode
  /** Numbers the lines, starting here. */
  firstLine?: number
  /** In pixels; longer code scrolls. */
  maxHeight?: number | 'none'
  wrap?: boolean
  /** For live output: shows the end, and stays there as it grows unless the user scrolls up. */
  follow?: boolean
}

export function CodeBlock({ code, language, title, firstLine, maxHeight = 360, wrap, follow }: CodeBlockProps): ReactNode {
  const [limit, setLimit] = useState(LINES_AT_ONCE)
  const lines = useMemo(() => code.replace(/\r?\n$/, '').split('\n'), [code])
  const shown = follow ? lines.slice(-limit) : lines.slice(0, limit)
  const scroller = useRef<HTMLDivElement>(null)
  const atEnd = useRef(true)
  useLayoutEffect(() => {
    if (follow && atEnd.current && scroller.current) scroller.current.scrollTop = scroller.current.scrollHeight
  }, [follow, code])
  return (
    <div className="code-block">
      {title && <div className="code-title row">{title}</div>}
      <div
        ref={scroller}
        className="code-scroll"
        style={{ maxHeight }}
        tabIndex={0}
        onScroll={({ currentTarget: box }) => (atEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 24)}
      >
        {firstLine !== undefined && (
          <pre className="line-numbers" aria-hidden>
            {shown.map((_, index) => firstLine + index).join('\n')}
          </pre>
        )}
        <pre className={wrap ? 'prewrap grow' : undefined}>
          <code>
            <Highlighted code={shown.join('\n')} language={language} />
          </code>
        </pre>
      </div>
      <MoreLines hidden={lines.length - limit} onShow={setLimit} limit={limit} />
      <CopyButton text={code} />
    </div>
  )
}

export function MoreLines({
  hidden,
  limit,
  onShow,
}: {
  hidden: number
  limit: number
  onShow: (limit: number) => void
}): ReactNode {
  const step = Math.min(hidden, LINES_AT_ONCE * 5)
  return (
    hidden > 0 && (
      <button type="button" className="code-more" onClick={() => onShow(limit + step)}>
        {words.showMoreLines(step)}
      </button>
    )
  )
}

export function JsonBlock({ value, ...rest }: { value: unknown } & Omit<CodeBlockProps, 'code' | 'language'>): ReactNode {
  const code = useMemo(() => JSON.stringify(value, null, 2) ?? '', [value])
  return <CodeBlock code={code} language="json" wrap {...rest} />
}

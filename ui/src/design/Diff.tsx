import { type ReactNode, useMemo, useState } from 'react'
import { words } from '@/i18n'
import { CopyButton } from './Button'
import { LINES_AT_ONCE, MoreLines } from './CodeBlock'
import { linesOfPatch, patchBetween } from './diffLines'
import { Highlighted, languageOf } from './Highlighted'

interface DiffProps {
  /** A unified diff of one file; or give `before` and `after`. */
  patch?: string
  before?: string
  after?: string
  /** Picks the language. */
  path?: string
  title?: ReactNode
  maxHeight?: number | 'none'
  /** False for passages whose place in the file is not known. */
  numbered?: boolean
}

export function Diff({ patch, before = '', after = '', path, title, maxHeight = 360, numbered = true }: DiffProps): ReactNode {
  const text = useMemo(() => patch ?? patchBetween(before, after), [patch, before, after])
  const lines = useMemo(() => linesOfPatch(text), [text])
  const [limit, setLimit] = useState(LINES_AT_ONCE)
  const language = path && languageOf(path)
  return (
    <div className="code-block">
      {title && <div className="code-title row">{title}</div>}
      <div className="code-scroll" style={{ maxHeight }} tabIndex={0}>
        <div className="diff-lines">
          {lines.length === 0 && <div className="code-more">{words.noChanges}</div>}
          {lines.slice(0, limit).map((line, index) =>
            line.sign === 'gap' ? (
              <div key={index} className="code-more">
                {words.unchangedLines(line.skipped)}
              </div>
            ) : (
              <div key={index} className="diff-line" data-sign={line.sign} data-line={numbered ? line.number : ''}>
                <code className="prewrap" data-sign={line.sign}>
                  <Highlighted code={line.text} language={language} />
                </code>
              </div>
            ),
          )}
        </div>
      </div>
      <MoreLines hidden={lines.length - limit} limit={limit} onShow={setLimit} />
      <CopyButton text={text} />
    </div>
  )
}

export function DiffStat({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span className="small numeric">
      <span className="tone-success">+{added}</span> <span className="tone-danger">−{removed}</span>
    </span>
  )
}

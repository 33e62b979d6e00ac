import { FolderSearch, Search } from 'lucide-react'
import type { ReactNode } from 'react'
import { PathLink, relativeTo } from '@/design'
import { textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import styles from './tools.module.css'

function Found({ lines }: { lines: ReactNode[] }): ReactNode {
  return (
    <div className={`code-block mono ${styles.found}`} tabIndex={0}>
      {lines.map((line, index) => (
        <div key={index}>{line}</div>
      ))}
    </div>
  )
}

/** A search's text also holds remarks, which are bracketed or end in a full stop. */
function asPath(line: string): ReactNode {
  return /^(?!\[.*\]$|--$).*[^.]$/.test(line) ? <PathLink path={line} /> : <span className="muted">{line || ' '}</span>
}

/** Each file's path stands above its numbered lines. */
function linkedMatches(text: string): ReactNode[] {
  let path = ''
  return text.split('\n').map((line, index, lines) => {
    const startsFile = !lines[index - 1]
    if (startsFile) path = line
    const [, number, rest] = (!startsFile && /^(\d+)[:-](.*)$/.exec(line)) || []
    if (!number) return asPath(line)
    return (
      <>
        <PathLink className="path-link muted" path={path} line={Number(number)}>
          {number.padStart(5)}
        </PathLink>
        {rest}
      </>
    )
  })
}

function searched({ session, call }: ToolFaceProps): ReactNode {
  return (
    <>
      <code>{textArgument(call, 'pattern')}</code> {relativeTo(session.workspace, textArgument(call, 'path'))}
    </>
  )
}

export function GlobFace(props: ToolFaceProps): ReactNode {
  const { status, text } = props.call
  return (
    <ToolCard {...props} icon={FolderSearch} title={t.glob} summary={searched(props)}>
      {status === 'done' && <Found lines={text.split('\n').map(asPath)} />}
    </ToolCard>
  )
}

export function GrepFace(props: ToolFaceProps): ReactNode {
  const { status, text } = props.call
  return (
    <ToolCard {...props} icon={Search} title={t.grep} summary={searched(props)}>
      {status === 'done' && <Found lines={linkedMatches(text)} />}
    </ToolCard>
  )
}

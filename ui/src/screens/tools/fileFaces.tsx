import { FilePen, FilePlus, FileText, FolderSearch, Image, Search, SquareArrowOutUpRight } from 'lucide-react'
import type { ReactNode } from 'react'
import { openInEditor } from '@/client'
import { CodeBlock, Diff, DiffStat, IconButton, languageOf, PathLink, relativeTo, reportError } from '@/design'
import { type CallView, Images, textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { firstLineOf } from './cards'
import { t } from './messages'
import styles from './tools.module.css'

function pathOf(call: CallView): string {
  return textArgument(call, 'file_path') || textArgument(call, 'path')
}

function FileCard({ line, ...props }: Parameters<typeof ToolCard>[0] & { line?: number }): ReactNode {
  const { workspace } = props.session
  const path = pathOf(props.call)
  const open = (
    <IconButton
      size="small"
      icon={SquareArrowOutUpRight}
      label={t.openInEditor}
      onClick={() => openInEditor({ workspace, path, line }).catch(reportError)}
    />
  )
  return <ToolCard summary={relativeTo(workspace, path)} actions={path && open} {...props} />
}

export function ReadFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const numbered = [...call.text.matchAll(/^ *(\d+)(?:\t|: ?)(.*)$/gm)]
  const firstLine = numbered[0] && Number(numbered[0][1])
  const code = firstLine ? numbered.map(line => line[2]).join('\n') : call.text
  return (
    <FileCard {...props} icon={FileText} title={t.read} line={firstLine} detail={firstLine && t.lines(numbered.length)}>
      {call.status === 'done' && (
        <CodeBlock code={code} language={firstLine ? languageOf(pathOf(call)) : undefined} firstLine={firstLine} />
      )}
    </FileCard>
  )
}

export function ChangeFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const creates = call.name === 'write' || call.args.command === 'create'
  const file = call.result?.card?.kind === 'diff' ? call.result.card.files[0] : undefined
  // After its first line, the result holds whatever was found out about the change, such as new diagnostics.
  const findings =
    call.status === 'done' && call.name !== 'str_replace_editor' ? call.text.split('\n').slice(1).join('\n').trim() : ''
  // A call that failed, was denied or was imported has no patch, but its arguments say what was asked for.
  const passage = (...names: string[]): string =>
    names
      .map(name => textArgument(call, name))
      .join('')
      .replace(/(?<=[^\n])$/, '\n')
  const before = passage('old_string', 'old_str')
  const after = passage('new_string', 'new_str', 'content', 'file_text', 'insert_text')
  return (
    <FileCard
      {...props}
      icon={creates ? FilePlus : FilePen}
      title={creates ? t.write : t.edit}
      line={file && firstLineOf(file.patch)}
      detail={file && <DiffStat added={file.added} removed={file.removed} />}
      defaultOpen={file && file.patch !== '' && file.added + file.removed <= 40 && !call.result?.parent}
    >
      {file ? (
        <>
          <Diff patch={file.patch} path={file.path} />
          {findings && <CodeBlock code={findings} wrap />}
        </>
      ) : (
        (before || after) && <Diff before={before} after={after} path={pathOf(call)} numbered={false} />
      )}
    </FileCard>
  )
}

export function EditorFace(props: ToolFaceProps): ReactNode {
  return props.call.args.command === 'view' ? <ReadFace {...props} /> : <ChangeFace {...props} />
}

export function ImageFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  return (
    <FileCard {...props} icon={Image} title={t.image} defaultOpen={call.status === 'done'}>
      {call.status === 'done' && <Images parts={call.result?.content ?? []} />}
    </FileCard>
  )
}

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

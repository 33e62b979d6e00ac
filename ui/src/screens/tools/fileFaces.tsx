import { FilePen, FilePlus, FileText, Image, SquareArrowOutUpRight } from 'lucide-react'
import type { ReactNode } from 'react'
import { openInEditor } from '@/client'
import { CodeBlock, Diff, DiffStat, IconButton, languageOf, relativeTo, reportError } from '@/design'
import { type CallView, Images, textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { firstLineOf } from './cards'
import { excerptOf } from './excerpt'
import { t } from './messages'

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
  const excerpt = excerptOf(call.text)
  return (
    <FileCard {...props} icon={FileText} title={t.read} line={excerpt?.firstLine} detail={excerpt && t.lines(excerpt.lines)}>
      {call.status === 'done' &&
        (excerpt?.code === undefined ? (
          <CodeBlock code={call.text} />
        ) : (
          <CodeBlock code={excerpt.code} language={languageOf(pathOf(call))} firstLine={excerpt.firstLine} />
        ))}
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

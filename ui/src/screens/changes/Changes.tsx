import { FileDiff, FileMinus, FilePlus, FileQuestion, Undo2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { VList } from 'virtua'
import { call, openPanel, useCommand } from '@/client'
import {
  Badge,
  confirm,
  Diff,
  DiffStat,
  Disclosure,
  DisclosureMemory,
  EmptyState,
  IconButton,
  Loaded,
  reportError,
  Select,
} from '@/design'
import { words } from '@/i18n'
import type { ChangedFile, ListChanges, ReadChange } from '@/protocol'
import type { SessionProps } from '@/slots'
import styles from './changes.module.css'
import { LastRewind, reportFailures } from './LastRewind'
import { t } from './messages'
import { Totals } from './Totals'

const icons = { added: FilePlus, modified: FileDiff, deleted: FileMinus, notCovered: FileQuestion }
/** A list up to this long starts with its diffs open. */
const FEW = 5
const ALL = 'all'

/** `item` is a session's id and one of its turns, since the panel stays open from one session to the next. */
export default function Changes({ session, item }: SessionProps & { item?: string }): ReactNode {
  if (session.parent) return <EmptyState icon={FileDiff} title={words.noChanges} description={t.inParent} />
  return <SessionChanges key={session.id} session={session} item={item} />
}

function SessionChanges({ session, item }: SessionProps & { item?: string }): ReactNode {
  const starts = useCommand(
    'session.events',
    { session: session.id, query: { types: ['turn/start'] } },
    { events: ['turn/start'] },
  )
  const turns = (starts.data ?? []).flatMap(event => (event.type === 'turn/start' ? event.data.turn : [])).reverse()
  const choose = (turn: string): void => openPanel('changes', `${session.id} ${turn}`)
  const scope = { session: session.id, turn: turns.find(turn => `${session.id} ${turn}` === item) }
  const changes = useCommand('changes.list', scope, { topic: 'changes' })
  const [memory] = useState(() => new Map<string, boolean>())
  const files = changes.data ?? []
  const options = [{ value: ALL, label: t.wholeSession }, ...turns.map(turn => ({ value: String(turn), label: t.turn(turn) }))]
  return (
    <>
      <div className={`row ${styles.scope}`}>
        <Select size="small" aria-label={t.scope} value={String(scope.turn ?? ALL)} options={options} onChange={choose} />
        <span className="grow" />
        {files.length > 0 && <Totals files={files} />}
      </div>
      <Loaded query={changes}>
        {() =>
          files.length === 0 ? (
            <EmptyState icon={FileDiff} title={words.noChanges} description={t.noChangesHint} />
          ) : (
            <DisclosureMemory value={memory}>
              <VList className="grow" data={files}>
                {file => <FileRow key={file.path} scope={scope} file={file} defaultOpen={files.length <= FEW} />}
              </VList>
            </DisclosureMemory>
          )
        }
      </Loaded>
      <LastRewind session={session} wentOn />
    </>
  )
}

async function revert(change: ReadChange): Promise<void> {
  let { files } = await call('changes.revert', { ...change, overwrite: false })
  if (files.some(({ action }) => action === 'conflict' || action === 'uncertain')) {
    if (
      !(await confirm({ title: t.overwriteTitle(change.path), description: t.overwriteHint, action: t.overwrite, danger: true }))
    )
      return
    files = (await call('changes.revert', { ...change, overwrite: true })).files
  }
  reportFailures(files)
}

function FileRow({ scope, file, defaultOpen }: { scope: ListChanges; file: ChangedFile; defaultOpen: boolean }): ReactNode {
  const { path, kind, added, removed } = file
  const change = { ...scope, path }
  const cut = path.lastIndexOf('/', path.length - 2) + 1
  const detail = (
    <>
      {kind !== 'modified' && <Badge tone={kind === 'notCovered' ? 'warning' : 'neutral'}>{t[`kind_${kind}`]}</Badge>}
      <DiffStat added={added ?? 0} removed={removed ?? 0} />
    </>
  )
  const actions = kind !== 'notCovered' && (
    <IconButton size="small" icon={Undo2} label={t.revertFile(path)} onClick={() => revert(change).catch(reportError)} />
  )
  return (
    <div className={styles.file}>
      <Disclosure
        id={path}
        icon={icons[kind]}
        title={path.slice(cut)}
        summary={path.slice(0, cut)}
        detail={detail}
        actions={actions}
        defaultOpen={defaultOpen}
      >
        {kind === 'notCovered' ? <p className="small muted">{t.tooLarge}</p> : <Patch change={change} />}
      </Disclosure>
    </div>
  )
}

function Patch({ change }: { change: ReadChange }): ReactNode {
  const diff = useCommand('changes.diff', change, { topic: 'changes' })
  return (
    <Loaded query={diff}>
      {({ patch, path }) =>
        patch ? <Diff patch={patch} path={path} maxHeight="none" /> : <p className="small muted">{t.noDiff}</p>
      }
    </Loaded>
  )
}

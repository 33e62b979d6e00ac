import { type ReactElement, type ReactNode, useState } from 'react'
import { Virtualizer } from 'virtua'
import { promptsBefore, setDraft, textOf, useAction, useCommand, useDrafts } from '@/client'
import { Badge, Button, Checkbox, Dialog, ErrorNotice, Loaded, reportError, Segmented, type Tone } from '@/design'
import { words } from '@/i18n'
import type { FileAction, PlannedFile, RewindPlan } from '@/protocol'
import type { TurnProps } from '@/slots'
import styles from './changes.module.css'
import { reportFailures } from './LastRewind'
import { t } from './messages'

const tones: Partial<Record<FileAction, Tone>> = { conflict: 'danger', uncertain: 'warning', notCovered: 'warning' }

export default function RewindDialog({
  session: { id: session },
  turn,
  lastSeq,
  close,
}: TurnProps & { close: () => void }): ReactNode {
  const [scope, setScope] = useState<'both' | 'files' | 'conversation'>('both')
  const [overwrite, setOverwrite] = useState<string[]>([])
  const [files, conversation] = [scope !== 'conversation', scope !== 'files']
  const preview = useCommand('rewind.preview', { session, turn })
  const rewind = useAction('rewind.apply', { inlineError: true })
  const submit = async (): Promise<void> => {
    const prompt = textOf(await promptsBefore(session, lastSeq))
    const onSuccess = (done: RewindPlan): void => {
      close()
      reportFailures(done.files)
      // The message that began the turn comes back, to be mended and sent again.
      if (conversation && !useDrafts.getState()[session]) setDraft(session, prompt)
    }
    rewind.mutate({ session, turn, files, conversation, overwrite }, { onSuccess })
  }
  const isReady = preview.isSuccess && !preview.isFetching && (conversation || preview.data.files.length > 0)
  const footer = (
    <>
      <Button onClick={close}>{words.cancel}</Button>
      <Button type="submit" variant="primary" busy={rewind.isPending} disabled={!isReady}>
        {t.rewind}
      </Button>
    </>
  )
  const scopes = [
    { value: 'both', label: t.both },
    { value: 'files', label: t.onlyFiles },
    { value: 'conversation', label: t.onlyConversation },
  ] as const
  return (
    <Dialog
      size="medium"
      title={t.rewindTitle(turn)}
      description={t.rewindHint}
      footer={footer}
      onClose={close}
      onSubmit={() => void submit().catch(reportError)}
    >
      <div className="row">
        <Segmented label={t.takeBack} value={scope} options={scopes} onChange={setScope} />
      </div>
      <Loaded query={preview}>
        {plan => (
          <>
            <p>{conversation ? t.turnsLeave(plan.turns) : t.turnsStay}</p>
            {files ? (
              <Files plan={plan} overwrite={overwrite} onOverwrite={setOverwrite} />
            ) : (
              <p className="muted">{t.filesStay}</p>
            )}
          </>
        )}
      </Loaded>
      <ErrorNotice error={rewind.error} />
    </Dialog>
  )
}

function Files({
  plan,
  overwrite,
  onOverwrite,
}: {
  plan: RewindPlan
  overwrite: string[]
  onOverwrite: (paths: string[]) => void
}): ReactNode {
  // What needs a decision comes first.
  const files = plan.files.toSorted((a, b) => Number(b.action in tones) - Number(a.action in tones))
  const row = ({ path, action }: PlannedFile): ReactElement => {
    const isOverwritten = overwrite.includes(path)
    const reason = !isOverwritten && action !== 'restore' && action !== 'remove' && action !== 'failed' && t[`reason_${action}`]
    return (
      <div key={path} className={`row ${styles.planned}`}>
        <span className={styles.action}>
          <Badge tone={tones[action]}>{t[`action_${action}`]}</Badge>
        </span>
        <div className="grow">
          <div className="mono truncate" title={path}>
            {path}
          </div>
          {reason && <div className="small muted">{reason}</div>}
        </div>
        {(action === 'conflict' || action === 'uncertain') && (
          <Checkbox
            label={t.overwrite}
            aria-label={t.overwriteFile(path)}
            checked={isOverwritten}
            onChange={checked => onOverwrite(checked ? [...overwrite, path] : overwrite.filter(other => other !== path))}
          />
        )}
      </div>
    )
  }
  return (
    <>
      {files.length === 0 ? (
        <p className="muted">{t.nothingRecorded}</p>
      ) : (
        <div className={`card scroll ${styles.plan}`} tabIndex={0} role="group" aria-label={t.onlyFiles}>
          {files.length > 50 ? <Virtualizer data={files}>{row}</Virtualizer> : files.map(row)}
        </div>
      )}
      {plan.notCovered.length > 0 && <p className="small muted">{t.notCovered(plan.notCovered.join(', '))}</p>}
    </>
  )
}

import { type ReactNode, useState } from 'react'
import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import { pickFolder, useAction, useCommand } from '@/client'
import { Badge, Button, Dialog, ErrorNotice, Field, Input, List, ListRow, Notice, reportError, showDialog } from '@/design'
import { hostText, words } from '@/i18n'
import type { ImportedItem, ImportedKind, ImportOutcome } from '@/protocol'
import styles from './history.module.css'
import { t } from './messages'

const useOffer = create<{ settled: boolean }>()(
  persist((): { settled: boolean } => ({ settled: false }), { name: 'dsh-offer', version: 1 }),
)

export function showDshImport(): void {
  showDialog(close => <DshImport close={close} />)
}

/** Shown until the user has imported or declined. */
export function DshOffer(): ReactNode {
  const { settled } = useOffer()
  const found = useCommand('import.findDsh', {}, { enabled: !settled }).data
  const actions = (
    <>
      <Button size="small" variant="ghost" onClick={() => useOffer.setState({ settled: true })}>
        {t.notNow}
      </Button>
      <Button size="small" onClick={showDshImport}>
        {t.importDsh}
      </Button>
    </>
  )
  return !settled && found && <Notice actions={actions}>{t.dshOffer}</Notice>
}

/** Before any provider is set up, when an import saves the most work. */
export function FirstRunDshOffer(): ReactNode {
  return (
    <div className={styles.offer}>
      <DshOffer />
    </div>
  )
}

function DshImport({ close }: { close: () => void }): ReactNode {
  const found = useCommand('import.findDsh', {}).data
  const [chosen, setChosen] = useState<string | null>(null)
  const folder = chosen ?? found ?? ''
  const run = useAction('import.dsh', { inlineError: true, onSuccess: () => useOffer.setState({ settled: true }) })
  const browse = async (): Promise<void> => setChosen((await pickFolder(t.dshFolder)) ?? chosen)
  const footer = (
    <>
      {!run.data && <Button onClick={close}>{words.cancel}</Button>}
      <Button type="submit" variant="primary" busy={run.isPending} disabled={!folder.trim()}>
        {run.data ? words.done : t.import}
      </Button>
    </>
  )
  const submit = (): void => (run.data ? close() : run.mutate({ folder: folder.trim() }))
  return (
    <Dialog size="medium" title={t.importDsh} description={t.dshHint} footer={footer} onClose={close} onSubmit={submit}>
      {run.data ? (
        <List>
          {(['session', 'preset', 'provider'] as const).map(kind => (
            <Report key={kind} kind={kind} items={run.data.filter(item => item.kind === kind)} />
          ))}
        </List>
      ) : (
        <Field label={t.dshFolder}>
          <div className="row">
            <Input mono className="grow" value={folder} onValue={setChosen} />
            <Button onClick={() => browse().catch(reportError)}>{t.browse}</Button>
          </div>
        </Field>
      )}
      <ErrorNotice error={run.error} />
    </Dialog>
  )
}

function Report({ kind, items }: { kind: ImportedKind; items: ImportedItem[] }): ReactNode {
  const count = (outcome: ImportOutcome): number => items.filter(item => item.outcome === outcome).length
  const notes = items
    .filter(item => item.note)
    .map(({ id, note }) => (
      <p key={id} className="prewrap">
        <span className="mono">{id}</span>: {hostText(note ?? '')}
      </p>
    ))
  return (
    <ListRow title={t[`imported_${kind}`]} description={notes.length > 0 && notes}>
      <Badge tone={count('added') > 0 ? 'success' : 'neutral'}>{t.added(count('added'))}</Badge>
      {count('present') > 0 && <Badge>{t.present(count('present'))}</Badge>}
      {count('failed') > 0 && <Badge tone="danger">{t.failed(count('failed'))}</Badge>}
    </ListRow>
  )
}

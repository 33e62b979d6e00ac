import { Layers, Plus, SlidersHorizontal } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useAction, useCommand } from '@/client'
import { Badge, Button, classes, Dialog, EmptyState, IconButton, List, Loaded, SearchInput, showDialog, Switch } from '@/design'
import { words } from '@/i18n'
import type { PresetDetail, PresetRow } from '@/protocol'
import { ConfigDialog } from './ConfigDialog'
import { t } from './messages'
import { pluginSummary } from './names'
import styles from './presets.module.css'

function describe(row: PresetRow): string {
  if (row.isGroup) return t.group
  if (row.coveredBy) return row.coveredBy === 'host' ? t.coveredByHost : t.coveredBy(row.coveredBy)
  return row.plugin ? pluginSummary(row.plugin) : row.name
}

/** Whether the row, or a group that it is in, is switched off. */
function isOff(rows: PresetRow[], index: number): boolean {
  const row = rows[index]
  return (
    !!row &&
    (row.disabled ||
      isOff(
        rows,
        rows.slice(0, index).findLastIndex(above => above.depth < row.depth),
      ))
  )
}

export function Rows({ detail, readOnly }: { detail: PresetDetail; readOnly: boolean }): ReactNode {
  const { rows, problems, summary } = detail
  const { id } = summary
  const edit = useAction('presets.editRow')
  return (
    <>
      <List>
        {rows.length === 0 && <EmptyState icon={Layers} title={t.noRows} description={t.noRowsHint} />}
        {rows.map((row, index) => (
          <div
            key={`${index} ${row.id}`}
            className={classes('list-row', styles.row)}
            style={{ paddingLeft: 12 + row.depth * 24 }}
          >
            <Switch
              aria-label={t.useRow(row.id)}
              checked={!row.disabled}
              disabled={readOnly}
              onChange={on => edit.mutate({ id, row: row.id, change: { kind: 'switch', on } })}
            />
            <span className={classes('mono truncate', isOff(rows, index) ? 'muted' : 'strong')}>{row.id}</span>
            <span className="grow small muted truncate" title={describe(row)}>
              {describe(row)}
            </span>
            {problems.some(({ message }) => message.startsWith(`row \`${row.id}\``)) && <Badge tone="danger">{t.broken}</Badge>}
            <IconButton
              size="small"
              icon={SlidersHorizontal}
              label={t.configure(row.id)}
              onClick={() =>
                showDialog(close => (
                  <ConfigDialog preset={id} row={row} about={describe(row)} readOnly={readOnly} close={close} />
                ))
              }
            />
          </div>
        ))}
      </List>
      {!readOnly && (
        <div className="row">
          <Button icon={Plus} onClick={() => showDialog(close => <AddRowDialog preset={id} close={close} />)}>
            {t.addRow}
          </Button>
        </div>
      )}
    </>
  )
}

function AddRowDialog({ preset, close }: { preset: string; close: () => void }): ReactNode {
  const [query, setQuery] = useState('')
  const plugins = useCommand('presets.plugins', {})
  const add = useAction('presets.addRow', { onSuccess: close })
  const typed = query.trim()
  const matches = (plugins.data ?? [])
    .map(plugin => ({ name: plugin.name, summary: pluginSummary(plugin) }))
    .filter(({ name, summary }) => `${name} ${summary}`.toLowerCase().includes(typed.toLowerCase()))
  const choices = matches.length > 0 ? matches : typed ? [{ name: typed, summary: t.addOther }] : []
  const choose = (name?: string): void => {
    if (name) add.mutate({ id: preset, name, row: null })
  }
  return (
    <Dialog title={t.addRow} size="medium" onClose={close} onSubmit={() => choose(typed && choices[0]?.name)}>
      <SearchInput label={t.searchPlugins} value={query} onValue={setQuery} />
      <Loaded query={plugins}>
        {() => (
          <List>
            {choices.length === 0 && <EmptyState title={words.noMatches} />}
            {choices.map(({ name, summary }) => (
              <button key={name} type="button" className="list-row" onClick={() => choose(name)}>
                <span className="grow stack tight">
                  <span className="mono strong">{name}</span>
                  <span className="small muted">{summary}</span>
                </span>
                <Plus aria-hidden />
              </button>
            ))}
          </List>
        )}
      </Loaded>
    </Dialog>
  )
}

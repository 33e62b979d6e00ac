import { type ReactNode, useState } from 'react'
import { useAction } from '@/client'
import { Button, confirm, Dialog, ErrorNotice, Field, Input, Select, Textarea, withCode } from '@/design'
import { words } from '@/i18n'
import type { PresetRow, RowChange } from '@/protocol'
import { type ConfigField, fieldsOf, valueOf } from './fields'
import { t } from './messages'

interface ConfigProps {
  preset: string
  row: PresetRow
  about: string
  readOnly: boolean
  close: () => void
}

export function ConfigDialog({ preset, row, about, readOnly, close }: ConfigProps): ReactNode {
  const [typed, setTyped] = useState<Record<string, string>>({})
  const edit = useAction('presets.editRow', { onSuccess: close, inlineError: true })
  const apply = (change: RowChange): void => edit.mutate({ id: preset, row: row.id, change })
  const fields = fieldsOf(row.plugin?.schema, row.config)
  const textOf = (field: ConfigField): string => typed[field.key] ?? field.initial
  const changes = fields
    .filter(field => textOf(field) !== field.initial)
    .map(field => [field.key, valueOf(field.kind, textOf(field))])
  const remove = async (): Promise<void> => {
    const question = { title: t.removeRowTitle(row.id), description: t.removeRowHint, action: words.remove, danger: true }
    if (await confirm(question)) apply({ kind: 'remove' })
  }
  const footer = (
    <>
      <Button variant="ghost" className="tone-danger" onClick={() => void remove()}>
        {t.removeRow}
      </Button>
      <span className="grow" />
      <Button onClick={close}>{words.cancel}</Button>
      <Button
        type="submit"
        variant="primary"
        busy={edit.isPending}
        disabled={!changes.length || changes.some(([, value]) => value === undefined)}
      >
        {words.save}
      </Button>
    </>
  )
  return (
    <Dialog
      title={row.id}
      description={about}
      size="medium"
      footer={readOnly ? <Button onClick={close}>{words.close}</Button> : footer}
      onClose={close}
      onSubmit={() => readOnly || apply({ kind: 'configure', values: Object.fromEntries(changes) as never })}
    >
      {fields.length === 0 && (
        <p className="muted">{row.plugin || row.isGroup || row.coveredBy ? t.noSettings : t.scriptSettings}</p>
      )}
      {fields.map(field => (
        <ConfigInput
          key={field.key}
          field={field}
          text={textOf(field)}
          readOnly={readOnly}
          onText={text => setTyped({ ...typed, [field.key]: text })}
        />
      ))}
      <ErrorNotice error={edit.error} />
    </Dialog>
  )
}

interface InputProps {
  field: ConfigField
  text: string
  readOnly: boolean
  onText: (text: string) => void
}

function ConfigInput({ field, text, readOnly, onText }: InputProps): ReactNode {
  const { key, kind, fallback } = field
  const how = { lines: t.onePerLine, json: t.asJson, expression: t.expression }[kind as string]
  const hint = [field.hint, how].filter(Boolean).join(' ')
  const isWrong = kind !== 'expression' && valueOf(kind, text) === undefined
  const labelOf = (value: string): string => (kind === 'boolean' && { true: t.on, false: t.off }[value]) || value
  const shared = { value: text, onValue: onText, placeholder: fallback, readOnly: readOnly || kind === 'expression' }
  const control = (): ReactNode => {
    if (kind === 'boolean' || kind === 'choice') {
      const options = (kind === 'boolean' ? ['true', 'false'] : field.choices).map(value => ({ value, label: labelOf(value) }))
      const unset = { value: '', label: t.defaultValue(labelOf(fallback)) }
      return <Select value={text} options={[unset, ...options]} disabled={readOnly} onChange={onText} />
    }
    if (kind === 'number') return <Input inputMode="decimal" {...shared} />
    const shown = text || fallback
    const rows = Math.min(12, Math.max(shown.split('\n').length, Math.ceil(shown.length / 70), kind === 'text' ? 1 : 2))
    return <Textarea mono={kind !== 'text'} rows={rows} {...shared} />
  }
  return (
    <Field label={key} hint={hint && withCode(hint)} error={isWrong && (kind === 'number' ? t.notANumber : t.notJson)}>
      {control()}
    </Field>
  )
}

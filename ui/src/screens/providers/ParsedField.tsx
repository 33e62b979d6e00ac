import { type ReactNode, useState } from 'react'
import { Field, Input } from '@/design'
import { t } from './messages'

interface ParsedFieldProps<Value> {
  label: string
  hint?: string
  placeholder?: string
  value: Value | null | undefined
  onChange: (value: Value | null) => void
}

/** Text that stands for a value. While it stands for none, the field says so and the last good value holds. */
export function ParsedField<Value>({
  parse,
  problem,
  label,
  hint,
  placeholder,
  value,
  onChange,
}: ParsedFieldProps<Value> & { parse: (text: string) => Value | undefined; problem: string }): ReactNode {
  const [typed, setTyped] = useState<string>()
  const isWrong = Boolean(typed?.trim()) && parse(typed ?? '') === undefined
  const type = (text: string): void => {
    setTyped(text)
    const parsed = text.trim() ? parse(text) : null
    if (parsed !== undefined) onChange(parsed)
  }
  return (
    <Field label={label} hint={hint} error={isWrong && problem}>
      <Input
        mono
        value={typed ?? (value === null || value === undefined ? '' : JSON.stringify(value))}
        placeholder={placeholder}
        onValue={type}
        onBlur={() => isWrong || setTyped(undefined)}
      />
    </Field>
  )
}

/** `128000`, `128,000`, `128k` or `1.5M`. A comma that is not between thousands is ambiguous, and so is not read. */
function parseNumber(text: string, whole: boolean): number | undefined {
  const [, digits, unit = ''] = /^(\d{1,3}(?:,\d{3})+|\d+\.?\d*|\.\d+)\s*([km]?)$/i.exec(text.trim()) ?? []
  const number = Number(`${digits?.replaceAll(',', '')}e${3 * ['', 'k', 'm'].indexOf(unit.toLowerCase())}`)
  const fits = whole ? Number.isSafeInteger(number) && (unit !== '' || !digits?.includes('.')) : !digits?.includes(',') && !unit
  return digits && fits ? number : undefined
}

export function NumberField({ decimal, ...field }: ParsedFieldProps<number> & { decimal?: boolean }): ReactNode {
  return <ParsedField {...field} parse={text => parseNumber(text, !decimal)} problem={decimal ? t.notAPrice : t.notANumber} />
}

import { ChevronDown, ChevronRight, Plus, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { Button, IconButton, Input, Section } from '@/design'
import type { Provider } from '@/protocol'
import { CompatFields } from './CompatFields'
import { t } from './messages'
import { NumberField } from './ParsedField'
import styles from './providers.module.css'

interface AdvancedFieldsProps {
  provider: Provider
  onChange: (part: Partial<Provider>) => void
}

function Headers({ provider, onChange }: AdvancedFieldsProps): ReactNode {
  const [rows, setRows] = useState(() => Object.entries(provider.headers ?? {}))
  const set = (next: typeof rows): void => {
    setRows(next)
    onChange({ headers: Object.fromEntries(next.filter(([name]) => name.trim())) })
  }
  const add = (
    <Button variant="ghost" icon={Plus} onClick={() => set([...rows, ['', '']])}>
      {t.addHeader}
    </Button>
  )
  return (
    <Section title={t.headers} description={t.headersHint} actions={add}>
      {rows.map(([name, value], at) => (
        <div key={at} className="row">
          <Input
            mono
            aria-label={t.header}
            placeholder={t.header}
            value={name}
            onValue={text => set(rows.with(at, [text, value]))}
          />
          <Input
            mono
            aria-label={t.value}
            placeholder={t.value}
            value={value}
            onValue={text => set(rows.with(at, [name, text]))}
          />
          <IconButton icon={X} label={t.removeNamed(name)} onClick={() => set(rows.toSpliced(at, 1))} />
        </div>
      ))}
    </Section>
  )
}

export function AdvancedFields({ provider, onChange }: AdvancedFieldsProps): ReactNode {
  const [open, setOpen] = useState(false)
  return (
    <>
      <div className="row">
        <Button variant="ghost" icon={open ? ChevronDown : ChevronRight} aria-expanded={open} onClick={() => setOpen(!open)}>
          {t.advanced}
        </Button>
      </div>
      {open && (
        <>
          <div className={styles.columns}>
            <NumberField
              label={t.retries}
              placeholder={t.automatic}
              value={provider.maxRetries}
              onChange={maxRetries => onChange({ maxRetries })}
            />
            <NumberField
              label={t.idleTimeout}
              placeholder={t.automatic}
              value={provider.streamIdleTimeoutMs}
              onChange={streamIdleTimeoutMs => onChange({ streamIdleTimeoutMs })}
            />
          </div>
          <Headers provider={provider} onChange={onChange} />
          <Section title={t.compat}>
            <CompatFields compat={provider.compat} onChange={compat => onChange({ compat })} />
          </Section>
        </>
      )}
    </>
  )
}

import { Fragment, type ReactNode, useState } from 'react'
import { useAction } from '@/client'
import { Button, Checkbox, classes, Dialog, Field, Input, Select, Tabs } from '@/design'
import { words } from '@/i18n'
import type { Model, Prices, ProviderDraft } from '@/protocol'
import { CompatFields } from './CompatFields'
import { t } from './messages'
import { NumberField } from './ParsedField'
import { Probe } from './Probe'
import styles from './providers.module.css'

const TABS = ['general', 'levels', 'compat', 'probe'] as const
const LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']
const PRICES: (keyof Prices)[] = ['input', 'output', 'cacheRead', 'cacheWrite']

interface FieldsProps {
  model: Model
  change: (part: Partial<Model>) => void
}

function General({ model, change }: FieldsProps): ReactNode {
  const setPrice = (name: keyof Prices, price: number | null): void => {
    const prices = { ...model.prices, [name]: price }
    change({
      prices:
        Object.values(prices).some(Boolean) || price === 0
          ? { ...prices, input: prices.input ?? 0, output: prices.output ?? 0 }
          : null,
    })
  }
  return (
    <>
      <Field label={t.displayName}>
        <Input value={model.name ?? ''} placeholder={model.id} onValue={name => change({ name: name || null })} />
      </Field>
      <div className={styles.columns}>
        <NumberField
          label={t.contextWindow}
          hint={t.contextHint}
          value={model.contextWindow}
          onChange={contextWindow => change({ contextWindow })}
        />
        <NumberField
          label={t.maxTokens}
          placeholder={t.serversChoice}
          value={model.maxTokens}
          onChange={maxTokens => change({ maxTokens })}
        />
      </div>
      <Checkbox label={t.takesImages} checked={model.images ?? false} onChange={images => change({ images })} />
      {model.images && (
        <NumberField
          label={t.maxImageSide}
          placeholder={t.automatic}
          value={model.maxImageSide}
          onChange={maxImageSide => change({ maxImageSide })}
        />
      )}
      <h3>{t.prices}</h3>
      <div className={styles.quarters}>
        {PRICES.map(name => (
          <NumberField
            key={name}
            decimal
            label={t[`price_${name}`]}
            value={model.prices?.[name]}
            onChange={price => setPrice(name, price)}
          />
        ))}
      </div>
    </>
  )
}

function Levels({ model, change }: FieldsProps): ReactNode {
  const efforts = model.reasoningEfforts ?? {}
  const all = [...new Set([...LEVELS, ...Object.keys(efforts)])]
  const tick = (level: string, ticked: boolean): void => {
    const { [level]: _removed, ...others } = efforts
    const defaultEffort = model.defaultEffort === level ? null : model.defaultEffort
    change(
      ticked
        ? { reasoningEfforts: { ...efforts, [level]: level === 'off' ? null : level } }
        : { reasoningEfforts: others, defaultEffort },
    )
  }
  return (
    <>
      <p className="small muted">{t.levelsHint}</p>
      <div className={styles.levels}>
        {all.map(level => (
          <Fragment key={level}>
            <Checkbox label={level} checked={level in efforts} onChange={ticked => tick(level, ticked)} />
            <Input
              mono
              aria-label={t.wireValue(level)}
              disabled={!(level in efforts)}
              value={efforts[level] ?? ''}
              placeholder={level in efforts ? (level === 'off' ? t.nothingSent : level) : undefined}
              onValue={value => change({ reasoningEfforts: { ...efforts, [level]: value.trim() || null } })}
            />
          </Fragment>
        ))}
        <span>{t.defaultLevel}</span>
        <Select
          aria-label={t.defaultLevel}
          value={model.defaultEffort ?? ''}
          options={[
            { value: '', label: t.serversChoice },
            ...all.filter(level => level in efforts).map(level => ({ value: level, label: level })),
          ]}
          onChange={level => change({ defaultEffort: level || null })}
        />
      </div>
    </>
  )
}

interface ModelDialogProps {
  draft: ProviderDraft
  initial: Model
  onChange: (model: Model) => void
  onClose: () => void
}

export function ModelDialog({ draft, initial, onChange, onClose }: ModelDialogProps): ReactNode {
  const [model, setModel] = useState(initial)
  const [tab, setTab] = useState<(typeof TABS)[number]>('general')
  const change = (part: Partial<Model>): void => setModel(now => ({ ...now, ...part }))
  const probe = useAction('providers.probe', {
    inlineError: true,
    onSuccess: ({ model: { compat, reasoningEfforts, defaultEffort } }) => change({ compat, reasoningEfforts, defaultEffort }),
  })
  const submit = (): void => {
    onChange(model)
    onClose()
  }
  const footer = (
    <>
      <Button onClick={onClose}>{words.cancel}</Button>
      <Button type="submit" variant="primary">
        {words.done}
      </Button>
    </>
  )
  return (
    <Dialog title={initial.id} size="large" footer={footer} onClose={onClose} onSubmit={submit}>
      <Tabs label={t.sections} value={tab} onChange={setTab} options={TABS.map(value => ({ value, label: t[value] }))}>
        <div className={classes('scroll', styles.tabBody)}>
          <div className="stack">
            {tab === 'general' && <General model={model} change={change} />}
            {tab === 'levels' && <Levels model={model} change={change} />}
            {tab === 'compat' && <CompatFields compat={model.compat} onChange={compat => change({ compat })} />}
            {tab === 'probe' && <Probe probe={probe} onRun={() => probe.mutate({ draft, model })} />}
          </div>
        </div>
      </Tabs>
    </Dialog>
  )
}

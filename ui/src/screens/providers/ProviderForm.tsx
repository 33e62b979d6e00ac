import { type ReactNode, useState } from 'react'
import { useAction, useCommand } from '@/client'
import { Button, confirm, ErrorNotice, Field, Input, Notice, Page, Section, Select } from '@/design'
import type { KeySource, Provider, ProviderDraft } from '@/protocol'
import { AdvancedFields } from './AdvancedFields'
import { freshId, nameOf } from './draft'
import { KeyFields } from './KeyFields'
import { t } from './messages'
import { Models } from './Models'
import styles from './providers.module.css'

interface ProviderFormProps {
  initial: ProviderDraft
  /** Of a saved provider. */
  source?: KeySource
  /** For a new provider, the ids that it cannot have. */
  taken?: string[]
  action: string
  onBack: () => void
  onSaved?: () => void
}

export function ProviderForm({ initial, source, taken, action, onBack, onSaved }: ProviderFormProps): ReactNode {
  const [start] = useState(initial)
  const [draft, setDraft] = useState(initial)
  const { provider } = draft
  const change = (part: Partial<Provider>): void => setDraft(now => ({ ...now, provider: { ...now.provider, ...part } }))
  const rename = (name: string): void => {
    change({ displayName: name || null })
    if (taken) setDraft(now => ({ ...now, id: freshId(name, taken) }))
  }
  const apis = useCommand('providers.templates', {}).data?.apis ?? []
  const save = useAction('providers.save', { inlineError: true, onSuccess: outcome => outcome.kind === 'saved' && onSaved?.() })
  const submit = (keyForThisRun: boolean): void => save.mutate({ draft, base: source ? start.provider : null, keyForThisRun })
  const leave = async (): Promise<void> => {
    if (
      JSON.stringify(draft) === JSON.stringify(start) ||
      (await confirm({ title: t.discard, action: t.discardAction, danger: true }))
    )
      onBack()
  }
  const saveButton = (
    <Button
      variant="primary"
      busy={save.isPending}
      disabled={!source && provider.models.length === 0}
      onClick={() => submit(false)}
    >
      {action}
    </Button>
  )
  return (
    <Page title={source || provider.displayName ? nameOf(draft) : t.other} onBack={() => void leave()} actions={saveButton}>
      <ErrorNotice error={save.error} />
      {save.data?.kind === 'noKeyring' && (
        <Notice tone="warning" title={t.noKeyring} actions={<Button onClick={() => submit(true)}>{t.keepForRun}</Button>}>
          {t.noKeyringAbout(save.data.reason)}
        </Notice>
      )}
      <Section>
        <div className={styles.columns}>
          <Field label={t.name}>
            <Input
              value={provider.displayName ?? ''}
              placeholder={source && draft.id}
              onValue={rename}
              autoFocus={!provider.baseURL}
            />
          </Field>
          <Field label={t.api}>
            <Select
              value={provider.api || 'openai-completions'}
              options={apis.map(api => ({ value: api, label: api }))}
              onChange={api => change({ api })}
            />
          </Field>
        </div>
        <Field label={t.baseUrl}>
          <Input
            mono
            value={provider.baseURL}
            placeholder="https://gateway.example/v1"
            onValue={baseURL => change({ baseURL })}
          />
        </Field>
        <KeyFields draft={draft} start={start.provider} source={source} onChange={setDraft} />
      </Section>
      <Models draft={draft} savedModels={source ? initial.provider.models : []} onChange={change} />
      <AdvancedFields provider={provider} onChange={change} />
    </Page>
  )
}

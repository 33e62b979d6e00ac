import type { ReactNode } from 'react'
import { Button, Field, Input, Notice, Segmented } from '@/design'
import type { KeyChoice, KeySource, Provider, ProviderDraft } from '@/protocol'
import { hasKey, hostOf } from './draft'
import { t } from './messages'

interface KeyFieldsProps {
  draft: ProviderDraft
  /** The provider as the form found it. */
  start: Provider
  source?: KeySource
  onChange: (draft: ProviderDraft) => void
}

export function KeyFields({ draft, start, source, onChange }: KeyFieldsProps): ReactNode {
  const { key, provider } = draft
  const variable = provider.apiKeyEnv ?? null
  const untouched: KeyChoice = { kind: source ? 'keep' : 'forget' }
  const set = (key: KeyChoice, apiKeyEnv: string | null = variable): void =>
    onChange({ ...draft, key, provider: { ...provider, apiKeyEnv } })
  const isStored = (source?.kind === 'keyring' || source?.kind === 'thisRun') && key.kind !== 'forget'

  const keyHost = source?.kind === 'otherHost' ? source.origin : hostOf(start.baseURL)
  const wouldFollow = source && hasKey(source) && key.kind === 'keep' && variable === (start.apiKeyEnv ?? null)
  return (
    <>
      {variable === null ? (
        <Field label={t.key} hint={t.keyHint}>
          <Input
            mono
            type="password"
            value={key.kind === 'new' ? key.key : ''}
            placeholder={isStored ? t.keyStored : undefined}
            autoFocus={!source && provider.baseURL.startsWith('https')}
            onValue={text => set(text ? { kind: 'new', key: text } : untouched)}
          />
        </Field>
      ) : (
        <Field label={t.variable} hint={t.variableHint}>
          <Input mono value={variable} placeholder="MY_API_KEY" onValue={name => set(key, name.trim())} />
        </Field>
      )}
      <div className="row">
        <Segmented
          label={t.keyFrom}
          value={variable === null ? 'keyring' : 'variable'}
          onChange={from => set(untouched, from === 'keyring' ? null : (start.apiKeyEnv ?? ''))}
          options={[
            { value: 'keyring', label: t.typedKey },
            { value: 'variable', label: t.variableKey },
          ]}
        />
        <span className="grow" />
        {isStored && (
          <Button size="small" variant="ghost" onClick={() => set({ kind: 'forget' })}>
            {t.forgetKey}
          </Button>
        )}
      </div>
      {wouldFollow && keyHost !== hostOf(provider.baseURL) && (
        <Notice
          tone="warning"
          actions={
            <>
              <Button onClick={() => set({ kind: 'forget' }, null)}>{t.dropKey}</Button>
              <Button onClick={() => set({ kind: 'move' })}>{t.sendKey}</Button>
            </>
          }
        >
          {t.hostChanged(keyHost)}
        </Notice>
      )}
    </>
  )
}

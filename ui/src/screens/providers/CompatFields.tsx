import type { ReactNode } from 'react'
import { List, Select, SettingRow } from '@/design'
import type { Compat, MaxTokensField, ThinkingFormat } from '@/protocol'
import { t } from './messages'
import { ParsedField } from './ParsedField'

const TOKEN_FIELDS: MaxTokensField[] = ['max_tokens', 'max_completion_tokens']
const FORMATS: ThinkingFormat[] = [
  'openai',
  'deepseek',
  'openrouter',
  'together',
  'zai',
  'qwen',
  'chat-template',
  'string-thinking',
]
const SWITCH = [true, false]

/** A record, so that a switch added to the protocol cannot be left off the form. */
const CHOICES: Record<Exclude<keyof Compat, 'extraBody'>, readonly (string | boolean)[]> = {
  maxTokensField: TOKEN_FIELDS,
  thinkingFormat: FORMATS,
  supportsReasoningEffort: SWITCH,
  supportsStreaming: SWITCH,
  supportsUsageInStreaming: SWITCH,
  supportsSystemRole: SWITCH,
  supportsDeveloperRole: SWITCH,
  supportsStore: SWITCH,
  supportsCacheControl: SWITCH,
  supportsLongCacheRetention: SWITCH,
  requiresToolResultName: SWITCH,
  requiresAssistantAfterToolResult: SWITCH,
  requiresThinkingAsText: SWITCH,
  requiresReasoningContentOnAssistantMessages: SWITCH,
  requiresShortCallIds: SWITCH,
  requiresThoughtSignatures: SWITCH,
}

function parseObject(text: string): NonNullable<Compat['extraBody']> | undefined {
  try {
    return text.trim().startsWith('{') ? (JSON.parse(text) as NonNullable<Compat['extraBody']>) : undefined
  } catch {
    return undefined
  }
}

export function CompatFields({ compat = {}, onChange }: { compat?: Compat; onChange: (compat: Compat) => void }): ReactNode {
  const labelOf = (choice: string | boolean): string => (typeof choice === 'string' ? choice : choice ? t.on : t.off)
  return (
    <>
      <p className="small muted">{t.compatHint}</p>
      <List>
        {(Object.keys(CHOICES) as (keyof typeof CHOICES)[]).map(name => (
          <SettingRow key={name} label={t[name]} description={<code>{name}</code>}>
            <Select
              value={String(compat[name] ?? 'default')}
              options={[
                { value: 'default', label: t.automatic },
                ...CHOICES[name].map(choice => ({ value: String(choice), label: labelOf(choice) })),
              ]}
              onChange={picked => onChange({ ...compat, [name]: CHOICES[name].find(choice => String(choice) === picked) })}
            />
          </SettingRow>
        ))}
      </List>
      <ParsedField
        label={t.extraBody}
        value={compat.extraBody}
        parse={parseObject}
        problem={t.notJson}
        onChange={extraBody => onChange({ ...compat, extraBody })}
      />
    </>
  )
}

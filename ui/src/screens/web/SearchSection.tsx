import { Trash2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useAction, useCommand } from '@/client'
import { Button, ErrorNotice, IconButton, Input, List, ListRow, Notice, Section, Select, SettingRow } from '@/design'
import { words } from '@/i18n'
import type { SearchSettings } from '@/protocol'
import { t } from './messages'
import { TextSetting } from './TextSetting'
import styles from './web.module.css'

const SERVICES = [
  { value: 'brave', label: 'Brave' },
  { value: 'deepseek', label: 'DeepSeek' },
  { value: 'exa', label: 'Exa' },
  { value: 'searxng', label: 'SearXNG' },
  { value: 'tavily', label: 'Tavily' },
] as const

function KeyRow(): ReactNode {
  const source = useCommand('web.searchKey', {}, { topic: ['settings', 'web'] }).data ?? { kind: 'missing' }
  const [key, setKey] = useState('')
  const set = useAction('web.setSearchKey', { onSuccess: outcome => outcome === 'saved' && setKey('') })
  if (source.kind === 'variable') return <ListRow title={t.key} description={t.variable(source.name)} />
  const isStored = source.kind === 'keyring' || source.kind === 'thisRun'
  const lacksKeyring = set.data === 'noKeyring'
  return (
    <SettingRow label={t.key} description={lacksKeyring ? <span className="tone-warning">{t.noKeyring}</span> : t[source.kind]}>
      <form
        className={`row ${styles.control}`}
        onSubmit={event => {
          event.preventDefault()
          set.mutate({ key, thisRunOnly: lacksKeyring })
        }}
      >
        <Input className="grow" type="password" placeholder={isStored ? t.replaceKey : t.pasteKey} value={key} onValue={setKey} />
        <Button type="submit" busy={set.isPending} disabled={!key.trim()}>
          {lacksKeyring ? t.keepForRun : words.save}
        </Button>
        {isStored && (
          <IconButton icon={Trash2} label={words.remove} onClick={() => set.mutate({ key: null, thisRunOnly: false })} />
        )}
      </form>
    </SettingRow>
  )
}

export function SearchSection({ search }: { search: SearchSettings | null | undefined }): ReactNode {
  const test = useAction('web.search', { inlineError: true })
  const set = useAction('settings.set', { onSuccess: () => test.reset() })
  return (
    <Section title={t.search} description={t.searchHint}>
      <List>
        <SettingRow label={t.service}>
          <Select
            value={search?.service ?? 'off'}
            options={[{ value: 'off', label: t.off }, ...SERVICES]}
            onChange={service =>
              service !== search?.service &&
              set.mutate({ path: ['web', 'search'], value: service === 'off' ? null : { service } })
            }
          />
        </SettingRow>
        {search && (search.service === 'searxng' || search.baseURL) && (
          <TextSetting
            label={t.address}
            description={search.service === 'searxng' && t.addressHint}
            placeholder="https://search.example.com"
            value={search.baseURL}
            onSave={value => set.mutate({ path: ['web', 'search', 'baseURL'], value })}
          />
        )}
        {search && search.service !== 'searxng' && <KeyRow key={search.service} />}
        {search && (
          <ListRow title={t.test} description={t.testHint}>
            <Button busy={test.isPending} onClick={() => test.mutate({ query: 'weft and warp' })}>
              {t.tryIt}
            </Button>
          </ListRow>
        )}
      </List>
      <ErrorNotice error={test.error} />
      {test.data && <Notice tone="success">{t.works(test.data.length)}</Notice>}
    </Section>
  )
}

import type { ReactNode } from 'react'
import { useAction, useSettings } from '@/client'
import { List, Loaded, Page, Section, Select, SettingRow } from '@/design'
import type { ProxySettings } from '@/protocol'
import { SettingsProblem } from '@/screens/general/SettingsProblem'
import { t } from './messages'
import { SearchSection } from './SearchSection'
import { TextSetting } from './TextSetting'

const MODES = ['system', 'environment', 'manual', 'none'] as const

function PagesSection({ privateHosts = [] }: { privateHosts?: string[] }): ReactNode {
  const set = useAction('settings.set')
  return (
    <Section title={t.pages} description={t.pagesHint}>
      <List>
        <TextSetting
          label={t.privateHosts}
          description={t.privateHostsHint}
          placeholder="localhost:3000, wiki.corp"
          value={privateHosts.join(', ')}
          onSave={text => set.mutate({ path: ['web', 'privateHosts'], value: text?.split(/[\s,，]+/).filter(Boolean) ?? null })}
        />
      </List>
    </Section>
  )
}

function ProxySection({ proxy }: { proxy: ProxySettings }): ReactNode {
  const set = useAction('settings.set')
  const save = (key: keyof ProxySettings) => (value: string | null) => set.mutate({ path: ['proxy', key], value })
  const mode = proxy.mode ?? (proxy.url ? 'manual' : 'system')
  return (
    <Section title={t.proxy} description={t.proxyHint}>
      <List>
        <SettingRow label={t.mode}>
          <Select
            value={mode}
            options={MODES.map(value => ({ value, label: t[value], description: t[`${value}Hint`] }))}
            onChange={save('mode')}
          />
        </SettingRow>
        {mode === 'manual' && (
          <TextSetting
            label={t.proxyUrl}
            description={!proxy.url && <span className="tone-warning">{t.needsProxyUrl}</span>}
            placeholder="http://proxy.example:8080"
            value={proxy.url}
            onSave={save('url')}
          />
        )}
        {mode !== 'none' && (
          <TextSetting
            label={t.bypass}
            description={t.bypassHint}
            placeholder=".corp, 10.0.0.0/8"
            value={proxy.bypass}
            onSave={save('bypass')}
          />
        )}
      </List>
    </Section>
  )
}

export default function WebPage(): ReactNode {
  return (
    <Page title={t.title}>
      <SettingsProblem />
      <Loaded query={useSettings()}>
        {({ settings }) => (
          <>
            <SearchSection search={settings.web.search} />
            <PagesSection privateHosts={settings.web.privateHosts} />
            <ProxySection proxy={settings.proxy} />
          </>
        )}
      </Loaded>
    </Page>
  )
}

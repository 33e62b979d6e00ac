import { Blocks, Download, Sparkles } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { openNewSession, openScreen, useCommand } from '@/client'
import { Button, EmptyState, List, Loaded, Page, Section, Segmented, showDialog } from '@/design'
import type { PluginView } from '@/protocol'
import { PowerButton, StatusBadge } from './controls'
import { Graph } from './Graph'
import { InstallDialog } from './InstallDialog'
import { t } from './messages'
import { PluginPage } from './PluginPage'
import styles from './runtime.module.css'

const keyOf = (plugin: PluginView): string => `${plugin.owner ?? ''}/${plugin.id}`

export default function Runtime({ item }: { item?: string }): ReactNode {
  const plugins = useCommand('plugins.list', {}, { topic: ['plugins', 'runtime'] })
  const [tab, setTab] = useState<'plugins' | 'graph'>('plugins')
  if (item)
    return <Loaded query={plugins}>{all => <PluginPage key={item} plugin={all.find(one => keyOf(one) === item)} />}</Loaded>
  const installing = (
    <Button icon={Download} onClick={() => showDialog(close => <InstallDialog onClose={close} />)}>
      {t.installTitle}
    </Button>
  )
  const tabs = [
    { value: 'plugins', label: t.plugins },
    { value: 'graph', label: t.graph },
  ] as const
  return (
    <Page title={t.title} description={t.about} actions={installing}>
      <div className="row">
        <Segmented label={t.title} value={tab} onChange={setTab} options={tabs} />
      </div>
      {tab === 'graph' ? <Graph /> : <Loaded query={plugins}>{all => <Plugins all={all} />}</Loaded>}
    </Page>
  )
}

function Plugins({ all }: { all: PluginView[] }): ReactNode {
  if (all.length === 0) {
    return (
      <List>
        <EmptyState icon={Blocks} title={t.none} description={t.noneHint}>
          <Button icon={Sparkles} onClick={() => openNewSession({ choices: { preset: 'cordis' }, text: t.creatorPrompt })}>
            {t.askCreator}
          </Button>
        </EmptyState>
      </List>
    )
  }
  const groups = [
    { title: t.installed, description: t.installedHint, members: all.filter(plugin => !plugin.owner) },
    { title: t.ofSessions, members: all.filter(plugin => plugin.owner) },
  ]
  return groups.map(
    ({ members, ...heading }) =>
      members.length > 0 && (
        <Section key={heading.title} {...heading}>
          <List>
            {members.map(plugin => (
              <Line key={keyOf(plugin)} plugin={plugin} />
            ))}
          </List>
        </Section>
      ),
  )
}

function Line({ plugin }: { plugin: PluginView }): ReactNode {
  return (
    <div className={styles.line}>
      <button type="button" className="list-row grow" onClick={() => openScreen('runtime', keyOf(plugin))}>
        <span className="grow stack tight">
          <span className="row wrap">
            <span className="strong">{plugin.id}</span> <StatusBadge plugin={plugin} />
          </span>
          <span className={`small truncate ${plugin.problem ? 'tone-warning' : 'muted'}`}>
            {plugin.problem ?? plugin.purpose}
          </span>
        </span>
      </button>
      <PowerButton plugin={plugin} />
    </div>
  )
}

import { Copy, FolderOpen, GitCompare } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { openSettings, useCommand } from '@/client'
import { Badge, Button, Diff, EmptyState, Loaded, Notice, Page, Tabs } from '@/design'
import type { PresetDetail } from '@/protocol'
import { copyPreset } from './dialogs'
import { t } from './messages'
import { presetDescription, presetName } from './names'
import { PresetMenu, showFolder } from './PresetMenu'
import styles from './presets.module.css'
import { Preview } from './Preview'
import { Problems } from './Problems'
import { Rows } from './Rows'
import { useDraft, Yaml } from './Yaml'

type Tab = 'rows' | 'yaml' | 'preview' | 'changes'

export function PresetPage({ id }: { id: string }): ReactNode {
  const detail = useCommand('presets.read', { id }, { topic: 'presets' })
  const preset = detail.isError ? undefined : detail.data?.summary
  const path = preset?.path
  const actions = preset && (
    <>
      {preset.isDefault && <Badge tone="accent">{t.isDefault}</Badge>}
      {path ? (
        <Button icon={FolderOpen} onClick={() => showFolder(path)}>
          {t.openFolder}
        </Button>
      ) : (
        <Button variant="primary" icon={Copy} onClick={() => copyPreset(preset)}>
          {t.makeCopy}
        </Button>
      )}
      <PresetMenu preset={preset} />
    </>
  )
  return (
    <Page
      title={preset ? presetName(preset) : id}
      description={preset && [presetDescription(preset), preset.builtIn ? t.readOnly : ''].join(' ').trim()}
      actions={actions}
      onBack={() => openSettings('presets')}
    >
      <Loaded query={detail}>{loaded => <Parts detail={loaded} />}</Loaded>
    </Page>
  )
}

function Parts({ detail }: { detail: PresetDetail }): ReactNode {
  const { id, copiedFrom } = detail.summary
  const hasDraft = useDraft(id) !== undefined
  const [tab, setTab] = useState<Tab>(hasDraft || (detail.problems.length > 0 && detail.rows.length === 0) ? 'yaml' : 'rows')
  const tabs: Tab[] = detail.sourceText === null ? ['rows', 'yaml', 'preview'] : ['rows', 'yaml', 'preview', 'changes']
  const showYaml = (
    <Button size="small" onClick={() => setTab('yaml')}>
      {t.showInYaml}
    </Button>
  )
  return (
    <Tabs label={t.sections} value={tab} onChange={setTab} options={tabs.map(value => ({ value, label: t[value] }))}>
      <div className={`stack ${styles.panel}`}>
        {tab !== 'yaml' && hasDraft && (
          <Notice tone="warning" actions={showYaml}>
            {t.finishYaml}
          </Notice>
        )}
        {tab !== 'yaml' && <Problems problems={detail.problems} actions={showYaml} />}
        {tab === 'rows' && <Rows detail={detail} readOnly={detail.summary.builtIn || hasDraft} />}
        {tab === 'yaml' && <Yaml detail={detail} />}
        {tab === 'preview' && detail.problems.length === 0 && <Preview id={id} />}
        {tab === 'changes' && <Changes source={copiedFrom ?? ''} before={detail.sourceText ?? ''} after={detail.text} />}
      </div>
    </Tabs>
  )
}

function Changes({ source, before, after }: { source: string; before: string; after: string }): ReactNode {
  const [from, to] = [before, after].map(text => text.replaceAll('\r\n', '\n'))
  if (from === to) return <EmptyState icon={GitCompare} title={t.sameAs(source)} />
  return <Diff before={from} after={to} path="agent.cordis.yml" title={t.comparedWith(source)} maxHeight="none" />
}

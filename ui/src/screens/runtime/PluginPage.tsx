import { Blocks, FolderOpen, MessageSquare, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { call, openFolder, openScreen, openSession } from '@/client'
import {
  Badge,
  Button,
  CodeBlock,
  confirm,
  Disclosure,
  EmptyState,
  IconButton,
  List,
  ListRow,
  Notice,
  Page,
  reportError,
  Section,
} from '@/design'
import { words } from '@/i18n'
import type { PluginView } from '@/protocol'
import { describeCapability } from './capabilities'
import { AllowButton, lacking, PowerButton, StatusBadge, useChange } from './controls'
import { t } from './messages'
import styles from './runtime.module.css'
import { VersionChanges } from './VersionChanges'

const back = (): void => openScreen('runtime')

async function remove({ id, owner }: PluginView): Promise<void> {
  if (!(await confirm({ title: t.removeTitle(id), description: t.removeHint, action: words.remove, danger: true }))) return
  await call('plugins.change', { id, owner, change: { kind: 'remove' } })
  back()
}

export function PluginPage({ plugin }: { plugin: PluginView | undefined }): ReactNode {
  if (!plugin) {
    return (
      <Page title={t.title} onBack={back}>
        <EmptyState icon={Blocks} title={t.gone} description={t.goneHint} />
      </Page>
    )
  }
  const { folder, owner } = plugin
  const actions = (
    <>
      <StatusBadge plugin={plugin} />
      {folder && <IconButton icon={FolderOpen} label={t.openFolder} onClick={() => void openFolder(folder).catch(reportError)} />}
      {owner && <IconButton icon={MessageSquare} label={t.openSession} onClick={() => openSession(owner)} />}
      <IconButton icon={Trash2} label={words.remove} onClick={() => void remove(plugin).catch(reportError)} />
      <PowerButton plugin={plugin} />
    </>
  )
  const asksForMore = plugin.running !== null && lacking(plugin).length > 0
  return (
    <Page title={plugin.id} description={plugin.purpose} onBack={back} actions={actions}>
      {plugin.problem && (
        <Notice tone={plugin.status === 'failed' ? 'danger' : 'warning'} actions={asksForMore && <AllowButton plugin={plugin} />}>
          {plugin.problem}
        </Notice>
      )}
      <Grants plugin={plugin} />
      {plugin.effects.length > 0 && (
        <Section title={t.registered}>
          <div className="row wrap">
            {plugin.effects.map((effect, index) => (
              <Badge key={index}>{effect}</Badge>
            ))}
          </div>
        </Section>
      )}
      {plugin.versions > 0 && <Versions plugin={plugin} />}
      {plugin.logs.length > 0 && (
        <Section title={t.logs}>
          <CodeBlock code={plugin.logs.join('\n')} wrap follow />
        </Section>
      )}
    </Page>
  )
}

function Grants({ plugin }: { plugin: PluginView }): ReactNode {
  const { change, isPending } = useChange(plugin)
  const all = [...plugin.granted, ...lacking(plugin)]
  return (
    <Section title={t.capabilities} description={all.length === 0 && plugin.tried !== null && t.onlyComputes}>
      {all.length > 0 && (
        <List>
          {all.map(capability => {
            const { icon, text } = describeCapability(capability)
            return (
              <ListRow key={capability} icon={icon} title={text}>
                {plugin.granted.includes(capability) ? (
                  <Button size="small" disabled={isPending} onClick={() => change({ kind: 'revoke', capability })}>
                    {t.revoke}
                  </Button>
                ) : (
                  <Badge tone="warning">{t.notGranted}</Badge>
                )}
              </ListRow>
            )
          })}
        </List>
      )}
    </Section>
  )
}

function Versions({ plugin }: { plugin: PluginView }): ReactNode {
  const { change, isPending } = useChange(plugin)
  const newestFirst = Array.from({ length: plugin.versions }, (_, index) => plugin.versions - index)
  return (
    <Section title={t.versions} description={plugin.folder && t.versionsHint}>
      <div className={`card ${styles.rows}`}>
        {newestFirst.map(version => (
          <Disclosure
            key={version}
            title={t.version(version)}
            defaultOpen={version === plugin.versions}
            detail={version === plugin.running && <Badge tone="success">{t.running}</Badge>}
            actions={
              version !== plugin.running && (
                <Button
                  size="small"
                  variant="ghost"
                  disabled={isPending}
                  onClick={() => change({ kind: 'run', version, allow: [] })}
                >
                  {version < (plugin.running ?? 0) ? t.rollBack : t.runThis}
                </Button>
              )
            }
          >
            <VersionChanges plugin={plugin} version={version} />
          </Disclosure>
        ))}
      </div>
    </Section>
  )
}

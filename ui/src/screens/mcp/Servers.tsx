import { Folder, Plug, Plus } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { openSettings, useAction, useCommand } from '@/client'
import { useNewSession } from '@/client/drafts'
import { Button, EmptyState, List, Loaded, Page, Section, Select, showDialog, Switch } from '@/design'
import { distinctName } from '@/i18n'
import type { McpOverview, McpServer } from '@/protocol'
import { AddDialog } from './AddDialog'
import styles from './mcp.module.css'
import { t } from './messages'
import { ServerPage } from './ServerPage'
import { StatusBadge } from './StatusBadge'
import { TrustNotice } from './TrustNotice'

const RECENT_SESSIONS = 100

export default function Servers({ item }: { item?: string }): ReactNode {
  const sessions = useCommand('sessions.list', { limit: RECENT_SESSIONS }, { topic: 'sessions' }).data ?? []
  const upcoming = useNewSession(state => state.workspace)
  const workspaces = [...new Set([...sessions.map(session => session.workspace), ...(upcoming ? [upcoming] : [])])]
  const [picked, pick] = useState<string | null>(null)
  const workspace = picked ?? workspaces[0] ?? null
  const overview = useCommand('mcp.list', { workspace }, { topic: 'mcp', keepPrevious: true })
  if (item) {
    return (
      <Loaded query={overview}>
        {({ servers }) => <ServerPage name={item} server={servers.find(server => server.name === item)} workspace={workspace} />}
      </Loaded>
    )
  }
  const add = (
    <Button
      variant="primary"
      icon={Plus}
      onClick={() => showDialog(close => <AddDialog workspace={workspace} onClose={close} />)}
    >
      {t.add}
    </Button>
  )
  const options = workspaces.map(path => ({ value: path, label: distinctName(path, workspaces), description: path }))
  const picker = <Select aria-label={t.workspace} icon={Folder} value={workspace} options={options} onChange={pick} />
  return (
    <Page title={t.title} description={t.about} actions={add}>
      <Loaded query={overview}>
        {overview => {
          const yours = overview.servers.filter(server => server.source === 'settings')
          return (
            <>
              <Section title={t.yours} description={t.yoursHint}>
                <List>
                  {yours.map(server => (
                    <Line key={server.name} server={server} />
                  ))}
                  {yours.length === 0 && <EmptyState icon={Plug} title={t.none} description={t.noneHint} />}
                </List>
              </Section>
              {workspace && (
                <Section title={t.workspace} description={t.workspaceHint} actions={picker}>
                  <WorkspaceServers workspace={workspace} overview={overview} />
                </Section>
              )}
            </>
          )
        }}
      </Loaded>
    </Page>
  )
}

function WorkspaceServers({ workspace, overview: { servers, file } }: { workspace: string; overview: McpOverview }): ReactNode {
  const untrust = useAction('mcp.trust')
  const own = servers.filter(server => server.source === 'workspace')
  if (file && !file.trusted) return <TrustNotice workspace={workspace} file={file} />
  if (own.length === 0) return <p className="muted">{file ? t.emptyFile : t.noFile}</p>
  return (
    <>
      <List>
        {own.map(server => (
          <Line key={server.name} server={server} />
        ))}
      </List>
      <div className="row">
        <Button busy={untrust.isPending} onClick={() => untrust.mutate({ workspace, text: null })}>
          {t.untrust}
        </Button>
      </div>
    </>
  )
}

function Line({ server }: { server: McpServer }): ReactNode {
  const { name, status, tools } = server
  const enable = useAction('mcp.enable')
  return (
    <div className={styles.line}>
      <button type="button" className="list-row grow" onClick={() => openSettings('mcp', name)}>
        <span className="grow stack tight">
          <span className="row">
            <span className="strong truncate">{name}</span>
            <StatusBadge status={status} />
            {tools.length > 0 && <span className="small muted">{t.toolCount(tools.length)}</span>}
          </span>
          {status.state === 'failed' ? (
            <span className="small tone-danger truncate">{status.message}</span>
          ) : (
            <span className="small muted mono truncate">{server.target}</span>
          )}
        </span>
      </button>
      {server.source === 'settings' && (
        <Switch
          aria-label={t.use(name)}
          checked={status.state !== 'disabled'}
          onChange={enabled => enable.mutate({ name, enabled })}
        />
      )}
    </div>
  )
}

import { LogIn, LogOut, Play, Plug, RotateCw, Trash2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { openSettings, openUrl, useAction } from '@/client'
import {
  Button,
  CodeBlock,
  confirm,
  CopyButton,
  EmptyState,
  IconButton,
  List,
  ListRow,
  Notice,
  Page,
  reportError,
  SearchInput,
  Tabs,
} from '@/design'
import type { McpListed, McpServer } from '@/protocol'
import styles from './mcp.module.css'
import { t } from './messages'
import { StatusBadge } from './StatusBadge'

const FILTERED_FROM = 10
const SHOWN = 100

const back = (): void => openSettings('mcp')

export function ServerPage({
  name,
  server,
  workspace,
}: {
  name: string
  server?: McpServer
  workspace: string | null
}): ReactNode {
  const [tab, setTab] = useState<'tools' | 'prompts' | 'stderr'>('tools')
  // A failed start is shown through the server's status.
  const start = useAction('mcp.start', { inlineError: true })
  const signIn = useAction('mcp.signIn', { onSuccess: page => void openUrl(page).catch(reportError) })
  const signOut = useAction('mcp.signOut')
  const remove = useAction('mcp.remove', { onSuccess: back })
  if (!server) {
    return (
      <Page title={name} onBack={back}>
        <EmptyState icon={Plug} title={t.gone} />
      </Page>
    )
  }
  const { status } = server
  const args = { name, workspace }
  const askToRemove = async (): Promise<void> => {
    if (await confirm({ title: t.removeTitle(name), description: t.removeHint, action: t.remove, danger: true }))
      remove.mutate({ name })
  }
  const isUp = status.state === 'running' || status.state === 'starting'
  const actions = (
    <>
      {server.signedIn && (
        <Button icon={LogOut} busy={signOut.isPending} onClick={() => signOut.mutate(args)}>
          {t.signOut}
        </Button>
      )}
      <Button icon={isUp ? RotateCw : Play} disabled={status.state === 'disabled'} onClick={() => start.mutate(args)}>
        {isUp ? t.restart : t.start}
      </Button>
      {server.source === 'settings' && <IconButton icon={Trash2} label={t.remove} onClick={() => void askToRemove()} />}
    </>
  )
  const title = (
    <span className="row">
      {name} <StatusBadge status={status} />
    </span>
  )
  const tabs = [
    { value: 'tools', label: t.tools },
    { value: 'prompts', label: t.prompts },
    { value: 'stderr', label: t.stderr },
  ] as const
  const hint = status.state === 'running' ? undefined : t.unknownHint
  const signInButton = (
    <Button variant="primary" icon={LogIn} busy={signIn.isPending} onClick={() => signIn.mutate(args)}>
      {t.signIn}
    </Button>
  )
  return (
    <Page
      title={title}
      description={<span className={`mono ${styles.clamped}`}>{server.target}</span>}
      actions={actions}
      onBack={back}
    >
      {status.state === 'failed' && (
        <Notice tone="danger">
          <span className={styles.message}>{status.message}</span>
        </Notice>
      )}
      {status.state === 'needsSignIn' && (
        <Notice tone="warning" actions={signInButton}>
          {t.signInHint}
        </Notice>
      )}
      {status.state === 'starting' && signIn.data && !server.signedIn && (
        <Notice actions={<CopyButton text={signIn.data} label={t.copyLink} />}>{t.browserHint}</Notice>
      )}
      <Tabs label={name} value={tab} onChange={setTab} options={tabs}>
        <div className={`stack ${styles.panel}`}>
          {tab === 'tools' && <Listing items={server.tools} empty={t.noTools} hint={hint} />}
          {tab === 'prompts' && (
            <Listing
              items={server.prompts.map(prompt => ({ ...prompt, name: `/${name}:${prompt.name}` }))}
              empty={t.noPrompts}
              hint={hint}
            />
          )}
          {tab === 'stderr' && (server.stderr ? <CodeBlock code={server.stderr} wrap follow /> : <EmptyState title={t.silent} />)}
        </div>
      </Tabs>
    </Page>
  )
}

function Listing({ items, empty, hint }: { items: McpListed[]; empty: string; hint?: string }): ReactNode {
  const [filter, setFilter] = useState('')
  if (items.length === 0) return <EmptyState title={empty} description={hint} />
  const found = items.filter(item => `${item.name} ${item.description}`.toLowerCase().includes(filter.trim().toLowerCase()))
  return (
    <>
      {items.length >= FILTERED_FROM && <SearchInput label={t.filter} value={filter} onValue={setFilter} />}
      <List>
        {found.slice(0, SHOWN).map(item => (
          <ListRow
            key={item.name}
            title={<span className="mono">{item.name}</span>}
            description={<span className={styles.clamped}>{item.description}</span>}
          />
        ))}
        {found.length === 0 && <EmptyState title={t.noMatch} />}
      </List>
      {found.length > SHOWN && <p className="small muted">{t.more(found.length - SHOWN)}</p>}
    </>
  )
}

import { ArrowLeft } from 'lucide-react'
import { Tabs } from 'radix-ui'
import type { ReactNode } from 'react'
import { openNewSession, openSession, type Reveal, usePendingAsks, usePresets, useSession } from '@/client'
import { Badge, Button, Contained, ErrorState, IconButton, LoadingState, Notice, TabList, WorkspaceContext } from '@/design'
import { baseName } from '@/i18n'
import type { SessionId } from '@/protocol'
import { presetName } from '@/screens/presets/names'
import { Parts, type SessionProps, slot } from '@/slots'
import { t } from './messages'
import styles from './session.module.css'
import { SessionMenu, titleOf } from './SessionMenu'
import { PanelButton, SidePanel } from './SidePanel'

function PresetBadge({ id }: { id: string }): ReactNode {
  const preset = usePresets().data?.find(preset => preset.id === id)
  return <Badge>{preset ? presetName(preset) : id}</Badge>
}

function Header({ session }: SessionProps): ReactNode {
  const { parent, settings } = session
  return (
    <div className={`bar ${styles.header}`}>
      {parent && <IconButton size="small" icon={ArrowLeft} label={t.parent} onClick={() => openSession(parent)} />}
      <div className="row grow">
        <h1 className="truncate">{titleOf(session)}</h1>
        <span className={`muted truncate ${styles.where}`} title={session.workspace}>
          {baseName(session.workspace)}
        </span>
        {settings.preset !== 'standard' && <PresetBadge id={settings.preset} />}
      </div>
      <Parts of={slot('sessionHeader')} props={{ session }} />
      <TabList label={t.views} options={slot('sessionTabs').map(tab => ({ value: tab.id, label: tab.title() }))} />
      <div className={styles.buttons}>
        {slot('sidePanels').map(panel => (
          <Contained key={panel.id} inline>
            <PanelButton session={session} panel={panel} />
          </Contained>
        ))}
        <SessionMenu session={session} />
      </div>
    </div>
  )
}

function WaitingElsewhere({ session }: SessionProps): ReactNode {
  const waits = usePendingAsks().some(pending => pending.root === session.id)
  const answer = (
    <Button size="small" onClick={() => openSession(session.id)}>
      {t.answer}
    </Button>
  )
  return (
    waits && (
      <div className="padded">
        <Notice tone="warning" actions={answer}>
          {t.waiting}
        </Notice>
      </div>
    )
  )
}

export function SessionView({ id, tab: wanted, reveal }: { id: SessionId; tab: string; reveal?: Reveal }): ReactNode {
  const { data: session, error, refetch } = useSession(id)
  const tabs = slot('sessionTabs')
  const tab = tabs.find(({ id }) => id === wanted) ?? tabs[0]
  if (error) {
    return (
      <ErrorState title={t.notOpened} error={error} onRetry={() => void refetch()}>
        <Button variant="primary" onClick={() => openNewSession()}>
          {t.newSession}
        </Button>
      </ErrorState>
    )
  }
  if (!session || !tab) return <LoadingState />
  return (
    <WorkspaceContext value={session.workspace}>
      <div className={styles.split}>
        <Tabs.Root className="pane" value={tab.id} onValueChange={next => openSession(id, { tab: next })}>
          <Header session={session} />
          <Tabs.Content key={tab.id} className="pane" value={tab.id} tabIndex={-1}>
            <Contained>
              <tab.component session={session} reveal={reveal} />
            </Contained>
          </Tabs.Content>
          {tab.id !== 'chat' && <WaitingElsewhere session={session} />}
        </Tabs.Root>
        <SidePanel session={session} />
      </div>
    </WorkspaceContext>
  )
}

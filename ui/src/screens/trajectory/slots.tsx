import { ChartGantt, ScanSearch } from 'lucide-react'
import { lazy, type ReactNode } from 'react'
import { openSession } from '@/client'
import { IconButton } from '@/design'
import type { Seq, SessionId } from '@/protocol'
import type { Slots } from '@/slots'
import { t } from './messages'

function Inspect({ session, seq }: { session: SessionId; seq: Seq }): ReactNode {
  return (
    <IconButton
      size="small"
      icon={ScanSearch}
      label={t.inspect}
      onClick={() => openSession(session, { tab: 'trajectory', seq })}
    />
  )
}

export default {
  sessionTabs: [
    {
      id: 'trajectory',
      title: () => t.title,
      icon: ChartGantt,
      shortcut: 'Mod+2',
      component: lazy(() => import('./Trajectory')),
    },
  ],
  callActions: [{ component: ({ session, call }): ReactNode => <Inspect session={session.id} seq={call.seq} /> }],
  messageActions: [{ order: 90, component: ({ session, event }): ReactNode => <Inspect session={session.id} seq={event.seq} /> }],
  turnActions: [
    { order: 90, component: ({ session, lastSeq }): ReactNode => <Inspect session={session.id} seq={lastSeq - 1} /> },
  ],
} satisfies Slots

import { Undo2 } from 'lucide-react'
import { lazy, type ReactNode } from 'react'
import { openPanel, useCommand } from '@/client'
import { Button, IconButton, showDialog } from '@/design'
import type { TurnProps } from '@/slots'
import { t } from './messages'
import { Totals } from './Totals'

const RewindDialog = lazy(() => import('./RewindDialog'))

export function RewindButton(props: TurnProps): ReactNode {
  const open = (): void => showDialog(close => <RewindDialog {...props} close={close} />)
  return !props.session.parent && <IconButton size="small" icon={Undo2} label={t.rewindHere} onClick={open} />
}

export function TurnChanges({ session, turn }: TurnProps): ReactNode {
  const files =
    useCommand('changes.list', { session: session.id, turn }, { topic: 'changes', enabled: !session.parent }).data ?? []
  return (
    files.length > 0 && (
      <Button size="small" variant="ghost" onClick={() => openPanel('changes', `${session.id} ${turn}`)}>
        <Totals files={files} />
      </Button>
    )
  )
}

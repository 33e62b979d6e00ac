import { Copy, Ellipsis, FolderOpen } from 'lucide-react'
import type { ReactNode } from 'react'
import { openFolder } from '@/client'
import { IconButton, Menu, MenuItem, MenuSeparator, reportError } from '@/design'
import type { SessionSummary } from '@/protocol'
import { Parts, type SessionProps, slot } from '@/slots'
import { t } from './messages'

export function titleOf(session: SessionSummary): string {
  return session.title || t.untitled
}

export function SessionMenu({
  session,
  size,
  ...state
}: SessionProps & { size?: 'small'; open?: boolean; onOpenChange?: (open: boolean) => void }): ReactNode {
  return (
    <Menu trigger={<IconButton size={size} icon={Ellipsis} label={t.menu} />} {...state}>
      <MenuItem icon={FolderOpen} onSelect={() => openFolder(session.workspace).catch(reportError)}>
        {t.showFolder}
      </MenuItem>
      <MenuItem icon={Copy} onSelect={() => navigator.clipboard.writeText(session.id).catch(reportError)}>
        {t.copyId}
      </MenuItem>
      <MenuSeparator />
      <Parts of={slot('sessionMenu')} props={{ session }} />
    </Menu>
  )
}

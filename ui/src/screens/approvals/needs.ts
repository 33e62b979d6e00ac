import { FolderPen, Globe, type LucideIcon, Plug, Server, ShieldOff, Zap } from 'lucide-react'
import { hostText } from '@/i18n'
import type { Need } from '@/protocol'
import { t } from './messages'

export function describeNeed(need: Need): { icon: LucideIcon; text: string } {
  switch (need.kind) {
    case 'network':
      return { icon: Globe, text: t.network }
    case 'port':
      return { icon: Plug, text: t.port(need.port) }
    case 'folder':
      return { icon: FolderPen, text: t.folder(need.path) }
    case 'unconfined':
      return { icon: ShieldOff, text: t.unconfined }
    case 'host':
      return { icon: Globe, text: t.host(need.host) }
    case 'server':
      return { icon: Server, text: need.tool ? t.serverTool(need.tool, need.server) : t.server(need.server) }
    case 'action':
      return { icon: Zap, text: hostText(need.what).replace(/^./, first => first.toUpperCase()) }
  }
}

export function canBeRemembered(need: Need): boolean {
  return need.kind !== 'unconfined' && need.kind !== 'action'
}

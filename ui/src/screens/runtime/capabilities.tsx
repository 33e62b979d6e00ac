import { Database, Eye, Globe, type LucideIcon, Shield, Wrench } from 'lucide-react'
import type { ReactNode } from 'react'
import { t } from './messages'

export function describeCapability(capability: string): { icon: LucideIcon; text: string } {
  const target = capability.slice(capability.indexOf(':') + 1)
  if (capability.startsWith('tool:')) return { icon: Wrench, text: t.canCall(target) }
  if (capability.startsWith('http:')) return { icon: Globe, text: t.canReach(target) }
  if (capability === 'storage') return { icon: Database, text: t.canStore }
  if (capability === 'watch') return { icon: Eye, text: t.canWatch }
  return { icon: Shield, text: capability === 'guard' ? t.canGuard : capability }
}

export function Capabilities({ capabilities }: { capabilities: string[] }): ReactNode {
  return (
    <div className="stack tight">
      {capabilities.length === 0 && <p className="muted">{t.onlyComputes}</p>}
      {capabilities.map(describeCapability).map(({ icon: Icon, text }) => (
        <p key={text} className="row">
          <Icon className="muted" aria-hidden />
          {text}
        </p>
      ))}
    </div>
  )
}

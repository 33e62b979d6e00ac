import type { LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'
import { shortcutLabel } from './keys'

export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger'

export function Badge({ tone, icon: Icon, children }: { tone?: Tone; icon?: LucideIcon; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {Icon && <Icon aria-hidden />}
      {children}
    </span>
  )
}

export function Shortcut({ keys }: { keys: string }): ReactNode {
  return <kbd aria-hidden>{shortcutLabel(keys)}</kbd>
}

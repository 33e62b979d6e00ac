import type { ReactNode } from 'react'
import { Badge, type Tone } from '@/design'
import type { McpStatus } from '@/protocol'
import { t } from './messages'

const TONES: Record<McpStatus['state'], Tone> = {
  disabled: 'neutral',
  idle: 'neutral',
  starting: 'accent',
  running: 'success',
  needsSignIn: 'warning',
  failed: 'danger',
}

export function StatusBadge({ status }: { status: McpStatus }): ReactNode {
  return <Badge tone={TONES[status.state]}>{t[status.state]}</Badge>
}

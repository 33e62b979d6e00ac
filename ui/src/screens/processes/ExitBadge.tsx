import type { ReactNode } from 'react'
import { Badge } from '@/design'
import { t } from './messages'

/** With no code, it still runs. */
export function ExitBadge({ code }: { code: number | null }): ReactNode {
  if (code === null) return <Badge tone="accent">{t.running}</Badge>
  return code === 0 ? <Badge tone="success">{t.finished}</Badge> : <Badge tone="danger">{t.exit(code)}</Badge>
}

import type { ReactNode } from 'react'
import { useCommand } from '@/client'
import { Notice } from '@/design'
import { t } from './messages'

/** Says so when commands will not get the platform's best sandbox. */
export function SandboxNote(): ReactNode {
  const status = useCommand('sandbox.status', {}).data
  if (!status?.problem) return null
  const isNone = status.kind === 'none'
  return (
    <Notice tone={isNone ? 'warning' : 'neutral'} title={isNone ? t.noSandbox : t.weakerSandbox}>
      <p>{isNone ? t.noSandboxDescription : t.weakerSandboxDescription}</p>
      <p className="small">{t.cause(status.problem)}</p>
    </Notice>
  )
}

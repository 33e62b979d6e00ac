import type { ReactNode } from 'react'
import { DiffStat } from '@/design'
import type { ChangedFile } from '@/protocol'
import { t } from './messages'

export function Totals({ files }: { files: ChangedFile[] }): ReactNode {
  const total = (side: 'added' | 'removed'): number => files.reduce((sum, file) => sum + (file[side] ?? 0), 0)
  return (
    <>
      <span className="small muted">{t.files(files.length)}</span>
      <DiffStat added={total('added')} removed={total('removed')} />
    </>
  )
}

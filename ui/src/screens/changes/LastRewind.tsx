import { Undo2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { openSession, useAction, useCommand } from '@/client'
import { Button, toast } from '@/design'
import type { PlannedFile, UndoneRewind } from '@/protocol'
import type { SessionProps } from '@/slots'
import styles from './changes.module.css'
import { t } from './messages'

export function reportFailures(files: PlannedFile[]): void {
  const failed = files.filter(file => file.error).map(({ path, error }) => `${path}: ${error}`)
  if (failed.length > 0) toast(t.notRestored(failed.slice(0, 10).join('\n')), { tone: 'danger' })
}

function reportUndone({ files, keptAs }: UndoneRewind): void {
  reportFailures(files)
  const conflicts = files.filter(file => file.action === 'conflict').map(file => file.path)
  if (conflicts.length > 0) toast(t.keptBeside(conflicts.slice(0, 10).join(', ')), { tone: 'danger' })
  if (keptAs) toast(t.keptAsFork, { action: { label: t.open, run: () => openSession(keptAs) } })
}

/** Above the composer until the next turn begins, and from then on in the Changes panel. */
export function LastRewind({ session, wentOn = false }: SessionProps & { wentOn?: boolean }): ReactNode {
  const last = useCommand('rewind.last', { session: session.id }, { topic: 'changes', events: ['turn/start'] }).data
  const undo = useAction('rewind.undo', { onSuccess: reportUndone })
  return (
    last?.wentOn === wentOn && (
      <div className={`card row ${styles.last}`} data-in-panel={wentOn}>
        <Undo2 className="muted" aria-hidden />
        <span className="grow truncate">{last.turn === null ? t.reverted(last.path ?? '') : t.rewound(last.turn)}</span>
        <Button size="small" busy={undo.isPending} onClick={() => undo.mutate({ session: session.id })}>
          {t.undo}
        </Button>
      </div>
    )
  )
}

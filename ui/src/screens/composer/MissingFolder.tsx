import type { ReactNode } from 'react'
import { call, pickFolder, useCommand } from '@/client'
import { Button, Notice, reportError } from '@/design'
import type { SessionProps } from '@/slots'
import { t } from './messages'

/** For a project that was renamed, or a session imported from another machine. */
export function MissingFolder({ session }: SessionProps): ReactNode {
  const hasFolder = useCommand('session.hasFolder', { session: session.id }, { topic: 'sessions' }).data
  const move = async (): Promise<void> => {
    const workspace = await pickFolder(t.findFolder)
    if (workspace) await call('session.move', { session: session.id, workspace })
  }
  return (
    hasFolder === false && (
      <Notice
        tone="warning"
        actions={
          <Button size="small" onClick={() => void move().catch(reportError)}>
            {t.findFolder}
          </Button>
        }
      >
        {t.folderGone(session.workspace)}
      </Notice>
    )
  )
}

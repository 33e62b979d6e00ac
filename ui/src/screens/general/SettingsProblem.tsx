import type { ReactNode } from 'react'
import { openInEditor, useSettings } from '@/client'
import { Button, Notice, reportError } from '@/design'
import { t } from './messages'

export function OpenSettingsFile({ path }: { path: string }): ReactNode {
  return (
    <Button size="small" onClick={() => openInEditor({ path }).catch(reportError)}>
      {t.openFile}
    </Button>
  )
}

export function SettingsProblem(): ReactNode {
  const { data } = useSettings()
  return (
    data?.error && (
      <Notice tone="warning" title={t.brokenFile} actions={<OpenSettingsFile path={data.path} />}>
        {data.error}
      </Notice>
    )
  )
}

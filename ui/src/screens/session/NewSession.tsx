import { Folder, FolderOpen } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { call, openNewSession, openSession, pickFolder, useModels, useRecentSessions } from '@/client'
import { NEW_SESSION, useNewSession } from '@/client/drafts'
import { Button, ErrorNotice, ErrorState, MenuItem, reportError, Select } from '@/design'
import { distinctName } from '@/i18n'
import type { Choices } from '@/protocol'
import { Composer } from '@/screens/composer/Composer'
import { sendDraft } from '@/screens/composer/outbox'
import { PresetPicker } from '@/screens/composer/pickers'
import { SettingsProblem } from '@/screens/general/SettingsProblem'
import { Parts, slot } from '@/slots'
import { t } from './messages'
import styles from './session.module.css'

export async function chooseFolder(): Promise<string | null> {
  const workspace = await pickFolder(t.chooseFolder)
  if (workspace) openNewSession({ workspace })
  return workspace
}

function FolderPicker({ workspace }: { workspace: string | null }): ReactNode {
  const recent = useRecentSessions().data?.map(session => session.workspace) ?? []
  const folders = [...new Set(workspace ? [workspace, ...recent] : recent)].slice(0, 12)
  const choose = (): void => void chooseFolder().catch(reportError)
  if (folders.length === 0) {
    return (
      <Button icon={FolderOpen} onClick={choose}>
        {t.chooseFolder}
      </Button>
    )
  }
  return (
    <Select
      aria-label={t.folder}
      icon={Folder}
      value={workspace}
      placeholder={t.chooseFolder}
      options={folders.map(path => ({ value: path, label: distinctName(path, folders), description: path }))}
      onChange={path => openNewSession({ workspace: path })}
      footer={
        <MenuItem icon={FolderOpen} shortcut="Mod+O" onSelect={choose}>
          {t.otherFolder}
        </MenuItem>
      }
    />
  )
}

function Start(): ReactNode {
  const { workspace, choices } = useNewSession()
  const [busy, setBusy] = useState(false)
  const [error, setError] = useState<unknown>()
  const choose = (changed: Choices): void => openNewSession({ choices: { ...choices, ...changed } })
  const start = async (): Promise<void> => {
    const folder = workspace ?? (await chooseFolder())
    if (!folder) return
    const session = await call('session.create', { workspace: folder, choices })
    void sendDraft(NEW_SESSION, session, 'queue')
    openSession(session)
    // Full access or Creator is chosen for one session, and must not carry over unnoticed.
    useNewSession.setState({ choices: { model: choices.model, effort: choices.effort } })
  }
  const send = (): void => {
    setBusy(true)
    setError(undefined)
    start()
      .catch(setError)
      .finally(() => setBusy(false))
  }
  return (
    <div className="pane scroll">
      <div className={`stack ${styles.start}`}>
        <h1>{t.heading}</h1>
        <div className="row">
          <FolderPicker workspace={workspace} />
          <PresetPicker aria-label={t.preset} value={choices.preset} onChange={preset => choose({ preset })} />
        </div>
        <Composer
          draft={NEW_SESSION}
          target={workspace ? { new: { workspace, choices } } : null}
          workspace={workspace}
          choices={choices}
          onChoose={choose}
          onSend={send}
          busy={busy}
        />
        <ErrorNotice error={error} />
        <SettingsProblem />
        <Parts of={slot('newSessionNotes')} props={{ workspace }} />
      </div>
    </div>
  )
}

export function NewSession(): ReactNode {
  const models = useModels()
  if (models.isError) return <ErrorState title={t.notStarted} error={models.error} onRetry={() => location.reload()} />
  if (models.isPending) return null
  if (models.data.models.length > 0) return <Start />
  return (
    <>
      <SettingsProblem />
      <Parts of={slot('firstRun')} props={{}} />
    </>
  )
}

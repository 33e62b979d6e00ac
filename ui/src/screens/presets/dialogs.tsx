import { type ReactNode, useState } from 'react'
import { call, openSettings, pickFile, usePresets } from '@/client'
import { Button, Dialog, ErrorNotice, Field, Input, showDialog } from '@/design'
import { words } from '@/i18n'
import type { PresetSummary } from '@/protocol'
import { t } from './messages'
import { presetName } from './names'
import { Review } from './Review'

export function copyPreset(source: PresetSummary): void {
  showDialog(close => <CopyDialog source={source} close={close} />)
}

export async function importPreset(): Promise<void> {
  const path = await pickFile(t.import)
  if (!path) return
  const review = await call('presets.review', { path })
  showDialog(close => (
    <NewPresetDialog
      title={t.importTitle(review.name)}
      description={review.description}
      action={t.import}
      initialId={review.id}
      create={id => call('presets.import', { path, id, digest: review.digest })}
      close={close}
    >
      <Review review={review} />
    </NewPresetDialog>
  ))
}

function CopyDialog({ source, close }: { source: PresetSummary; close: () => void }): ReactNode {
  const [name, setName] = useState('')
  return (
    <NewPresetDialog
      title={t.copyTitle(presetName(source))}
      description={t.copyHint}
      action={words.copy}
      initialId={source.builtIn ? `my-${source.id}` : `${source.id}-copy`}
      create={id => call('presets.copy', { from: source.id, id, name })}
      close={close}
    >
      <Field label={t.name}>
        <Input value={name} onValue={setName} placeholder={t.optional} />
      </Field>
    </NewPresetDialog>
  )
}

interface NewPresetProps {
  title: string
  description: string
  action: string
  initialId: string
  create: (id: string) => Promise<unknown>
  close: () => void
  children: ReactNode
}

function NewPresetDialog({ title, description, action, initialId, create, close, children }: NewPresetProps): ReactNode {
  const [typed, setTyped] = useState(initialId)
  const [state, setState] = useState<{ busy?: boolean; failure?: unknown }>({})
  const presets = usePresets()
  const id = typed.trim()
  const isTaken = !state.busy && presets.data?.some(preset => preset.id === id)
  const mistake = /^[a-z0-9][a-z0-9-]*$/.test(id) ? isTaken && t.idTaken : t.idInvalid
  const submit = (): void => {
    setState({ busy: true })
    create(id).then(
      () => {
        close()
        openSettings('presets', id)
      },
      (failure: unknown) => setState({ failure }),
    )
  }
  const footer = (
    <>
      <Button onClick={close}>{words.cancel}</Button>
      <Button type="submit" variant="primary" busy={state.busy} disabled={!!mistake}>
        {action}
      </Button>
    </>
  )
  return (
    <Dialog title={title} description={description} size="medium" footer={footer} onClose={close} onSubmit={submit}>
      <Field label={t.id} hint={t.idHint} error={id && mistake}>
        <Input mono value={typed} onValue={setTyped} />
      </Field>
      {children}
      <ErrorNotice error={state.failure} />
    </Dialog>
  )
}

import { type ReactNode, useState } from 'react'
import { useCommand } from '@/client'
import { Page } from '@/design'
import type { ProviderDraft } from '@/protocol'
import { draftFrom } from './draft'
import { ProviderForm } from './ProviderForm'
import { TemplatePicker } from './TemplatePicker'

interface AddProviderProps {
  title: string
  description?: string
  /** The verb on the main button. */
  action: string
  onLeave?: () => void
}

export function AddProvider({ title, description, action, onLeave }: AddProviderProps): ReactNode {
  const [draft, setDraft] = useState<ProviderDraft>()
  const taken = useCommand('providers.list', {}, { topic: 'settings' }).data?.map(entry => entry.id) ?? []
  if (draft)
    return <ProviderForm initial={draft} taken={taken} action={action} onBack={() => setDraft(undefined)} onSaved={onLeave} />
  return (
    <Page title={title} description={description} onBack={onLeave}>
      <TemplatePicker onPick={template => setDraft(draftFrom(template, taken))} />
    </Page>
  )
}

import { CloudDownload, Pencil, Plus, Star, Trash2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useAction, useModels } from '@/client'
import { Badge, Button, ErrorNotice, IconButton, List, ListRow, promptText, Section } from '@/design'
import { words } from '@/i18n'
import type { Model, Provider, ProviderDraft } from '@/protocol'
import { t } from './messages'
import { factsOf, ModelChecklist } from './ModelChecklist'
import { ModelDialog } from './ModelDialog'

interface ModelsProps {
  draft: ProviderDraft
  /** Only these can be made the default before the form is saved. */
  savedModels: Model[]
  onChange: (part: Partial<Provider>) => void
}

export function Models({ draft, savedModels, onChange }: ModelsProps): ReactNode {
  const { models } = draft.provider
  const [edited, setEdited] = useState<Model>()
  const fetching = useAction('providers.fetchModels', {
    inlineError: true,
    onSuccess: ({ baseUrl }) => onChange({ baseURL: baseUrl }),
  })
  const setSetting = useAction('settings.set')
  const defaultModel = useModels().data?.defaultModel
  const addById = async (): Promise<void> => {
    const id = await promptText({ title: t.addById, label: t.modelId, action: words.add })
    if (id && !models.some(model => model.id === id)) onChange({ models: [...models, { id }] })
  }
  const actions = (
    <>
      <Button variant="ghost" icon={Plus} onClick={() => void addById()}>
        {t.addById}
      </Button>
      <Button
        icon={CloudDownload}
        busy={fetching.isPending}
        disabled={!draft.provider.baseURL.trim()}
        onClick={() => fetching.mutate({ draft })}
      >
        {t.fetchModels}
      </Button>
    </>
  )
  return (
    <Section title={t.models} description={models.length === 0 && t.noModels} actions={actions}>
      <ErrorNotice error={fetching.error} cure={t.connectionCure} />
      {models.length > 0 && (
        <List>
          {models.map(model => {
            const [name, fullId] = [model.name || model.id, `${draft.id}/${model.id}`]
            return (
              <ListRow key={model.id} title={<span className="truncate">{name}</span>} description={factsOf(model)}>
                {fullId === defaultModel ? (
                  <Badge tone="accent">{t.isDefault}</Badge>
                ) : (
                  savedModels.some(saved => saved.id === model.id) && (
                    <IconButton
                      icon={Star}
                      label={t.makeDefault(name)}
                      onClick={() => setSetting.mutate({ path: ['defaultModel'], value: fullId })}
                    />
                  )
                )}
                <IconButton icon={Pencil} label={t.editNamed(name)} onClick={() => setEdited(model)} />
                <IconButton
                  icon={Trash2}
                  label={t.removeNamed(name)}
                  onClick={() => onChange({ models: models.filter(other => other !== model) })}
                />
              </ListRow>
            )
          })}
        </List>
      )}
      {fetching.data && (
        <ModelChecklist
          offered={fetching.data.models}
          current={models}
          onChange={models => onChange({ models })}
          onClose={fetching.reset}
        />
      )}
      {edited && (
        <ModelDialog
          draft={draft}
          initial={edited}
          onChange={changed => onChange({ models: models.map(model => (model.id === edited.id ? changed : model)) })}
          onClose={() => setEdited(undefined)}
        />
      )}
    </Section>
  )
}

import { Cloud, Pencil, Plus, Trash2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { openSettings, useAction, useCommand } from '@/client'
import { Badge, Button, confirm, EmptyState, IconButton, List, ListRow, Loaded, Page, toast } from '@/design'
import { words } from '@/i18n'
import type { ProviderEntry } from '@/protocol'
import { SettingsProblem } from '@/screens/general/SettingsProblem'
import { AddProvider } from './AddProvider'
import { nameOf } from './draft'
import { t } from './messages'
import { ProviderForm } from './ProviderForm'

export default function Providers({ item }: { item?: string }): ReactNode {
  const entries = useCommand('providers.list', {}, { topic: 'settings' })
  const [adding, setAdding] = useState(false)
  const edited = entries.data?.find(entry => entry.id === item)
  const toList = (): void => openSettings('providers')
  if (adding) return <AddProvider title={t.addProvider} action={words.save} onLeave={() => setAdding(false)} />
  if (edited) {
    const saved = (): void => {
      toast(t.saved)
      toList()
    }
    const initial = { id: edited.id, provider: edited.provider, key: { kind: 'keep' } } as const
    return (
      <ProviderForm key={edited.id} initial={initial} source={edited.key} action={words.save} onBack={toList} onSaved={saved} />
    )
  }
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      {t.addProvider}
    </Button>
  )
  return (
    <Page title={t.title} description={t.about} actions={entries.data?.length ? add : undefined}>
      <SettingsProblem />
      <Loaded query={entries}>
        {all =>
          all.length === 0 ? (
            <EmptyState icon={Cloud} title={t.none} description={t.welcomeAbout}>
              {add}
            </EmptyState>
          ) : (
            <List>
              {all.map(entry => (
                <Entry key={entry.id} entry={entry} />
              ))}
            </List>
          )
        }
      </Loaded>
    </Page>
  )
}

function Entry({ entry }: { entry: ProviderEntry }): ReactNode {
  const { id, provider, key } = entry
  const remove = useAction('providers.remove')
  const askToRemove = async (): Promise<void> => {
    if (await confirm({ title: t.removeNamed(nameOf(entry)), description: t.removeAbout, action: words.remove, danger: true }))
      remove.mutate({ id })
  }
  const lacksKey = key.kind === 'unsetVariable' || key.kind === 'otherHost' || key.kind === 'thisRun'
  return (
    <ListRow
      title={nameOf(entry)}
      description={<div className="truncate">{`${t.modelCount(provider.models.length)} · ${entry.address}`}</div>}
    >
      <Badge tone={lacksKey ? 'warning' : undefined}>{t[`source_${key.kind}`]}</Badge>
      <IconButton icon={Pencil} label={t.editNamed(nameOf(entry))} onClick={() => openSettings('providers', id)} />
      <IconButton icon={Trash2} label={t.removeNamed(nameOf(entry))} busy={remove.isPending} onClick={() => void askToRemove()} />
    </ListRow>
  )
}

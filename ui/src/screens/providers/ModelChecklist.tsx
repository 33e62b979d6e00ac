import { type ReactNode, useState } from 'react'
import { VList } from 'virtua'
import { Button, Checkbox, Dialog, EmptyState, SearchInput } from '@/design'
import { formatCount, words } from '@/i18n'
import type { Model } from '@/protocol'
import { t } from './messages'
import styles from './providers.module.css'

export function factsOf({ contextWindow, images, reasoningEfforts, prices }: Model): string {
  const facts = [
    contextWindow ? t.tokens(formatCount(contextWindow)) : t.guessed,
    images && t.seesImages,
    Object.keys(reasoningEfforts ?? {}).length > 0 && t.reasons,
    prices && t.price(prices.input, prices.output),
  ]
  return facts.filter(Boolean).join(' · ')
}

interface ModelChecklistProps {
  offered: Model[]
  current: Model[]
  onChange: (models: Model[]) => void
  onClose: () => void
}

export function ModelChecklist({ offered, current, onChange, onClose }: ModelChecklistProps): ReactNode {
  const [query, setQuery] = useState('')
  const [chosen, setChosen] = useState(() =>
    (current.length === 0 && offered.length === 1 ? offered : current).map(model => model.id),
  )
  const terms = query.toLowerCase().split(/\s+/)
  const shown = offered.filter(model => terms.every(term => `${model.id} ${model.name ?? ''}`.toLowerCase().includes(term)))
  const submit = (): void => {
    // What the user has set stays; the server only fills the gaps.
    const own = (id: string): [string, unknown][] =>
      Object.entries(current.find(model => model.id === id) ?? {}).filter(([, value]) => value !== null)
    onChange(chosen.map(id => ({ id, ...offered.find(model => model.id === id), ...Object.fromEntries(own(id)) })))
    onClose()
  }
  const footer = (
    <>
      <Button onClick={onClose}>{words.cancel}</Button>
      <Button type="submit" variant="primary" disabled={chosen.length === 0}>
        {t.useModels(chosen.length)}
      </Button>
    </>
  )
  return (
    <Dialog title={t.chooseModels} size="large" footer={footer} onClose={onClose} onSubmit={submit}>
      <SearchInput label={t.searchModels} value={query} onValue={setQuery} />
      <div className={styles.choices}>
        {shown.length === 0 ? (
          <EmptyState title={offered.length === 0 ? t.serverHasNone : words.noMatches} />
        ) : (
          <VList data={shown}>
            {model => (
              <div key={model.id} className={styles.choice}>
                <Checkbox
                  checked={chosen.includes(model.id)}
                  onChange={ticked => setChosen(ticked ? [...chosen, model.id] : chosen.filter(id => id !== model.id))}
                  label={
                    <>
                      <span className="grow truncate">{model.id}</span>{' '}
                      <span className="small muted numeric">{factsOf(model)}</span>
                    </>
                  }
                />
              </div>
            )}
          </VList>
        )}
      </div>
    </Dialog>
  )
}

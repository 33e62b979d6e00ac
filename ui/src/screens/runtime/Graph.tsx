import { Fragment, type ReactNode, useState } from 'react'
import { useCommand, useSession } from '@/client'
import { Badge, Disclosure, EmptyState, Loaded, Notice, SearchInput, Section, type Tone } from '@/design'
import { words } from '@/i18n'
import type { FiberState, FiberView, HostRow } from '@/protocol'
import { t } from './messages'
import styles from './runtime.module.css'

const tones: Record<FiberState, Tone> = {
  active: 'success',
  pending: 'warning',
  loading: 'accent',
  unloading: 'neutral',
  failed: 'danger',
}

const nameOf = (fiber: FiberView): string => fiber.row ?? fiber.plugin

export function Graph(): ReactNode {
  const graph = useCommand('runtime.graph', {}, { topic: 'runtime' })
  const host = useCommand('runtime.rows', {}, { topic: 'runtime' }).data
  const [filter, setFilter] = useState('')
  const matches = (fiber: FiberView): boolean =>
    [nameOf(fiber), fiber.plugin, ...fiber.provides, ...fiber.effects]
      .join('\n')
      .toLowerCase()
      .includes(filter.trim().toLowerCase())
  return (
    <>
      {host?.problem && (
        <Notice tone="danger" title={t.patchRefused}>
          {[host.problem.file, host.problem.line].filter(Boolean).join(':')}: {host.problem.message}
        </Notice>
      )}
      <SearchInput label={t.filter} value={filter} onValue={setFilter} />
      <Loaded query={graph}>
        {all => {
          const shown = all.filter(fiber => fiber.plugin !== 'scope' && matches(fiber))
          if (shown.length === 0) return <EmptyState title={words.noMatches} />
          const scopes = scopesOf(all, shown)
          return [...scopes].map(([scope, fibers]) => (
            <Section key={scope.id} title={<ScopeTitle scope={scope} />} description={t.count(fibers.length)}>
              <div className={`card ${styles.rows}`}>
                {fibers.map(fiber => (
                  <FiberLine
                    key={fiber.id}
                    fiber={fiber}
                    all={all}
                    row={scope.parent === null ? host?.rows.find(row => row.id === fiber.row) : undefined}
                  />
                ))}
              </div>
            </Section>
          ))
        }}
      </Loaded>
    </>
  )
}

/** By the scope that each is in; two generations of a preset have one name and are two scopes. What is in trouble comes first. */
function scopesOf(all: FiberView[], shown: FiberView[]): Map<FiberView, FiberView[]> {
  const byId = new Map(all.map(fiber => [fiber.id, fiber]))
  const scopeOf = (fiber: FiberView): FiberView => {
    const parent = fiber.plugin === 'scope' || fiber.parent === null ? undefined : byId.get(fiber.parent)
    return parent ? scopeOf(parent) : fiber
  }
  const scopes = new Map(all.filter(fiber => fiber.plugin === 'scope').map(scope => [scope, [] as FiberView[]]))
  const isFine = (fiber: FiberView): number => Number(fiber.state === 'active')
  for (const fiber of shown.toSorted((a, b) => isFine(a) - isFine(b))) scopes.get(scopeOf(fiber))?.push(fiber)
  return new Map([...scopes].filter(([, fibers]) => fibers.length > 0))
}

function ScopeTitle({ scope }: { scope: FiberView }): ReactNode {
  const [kind, id = ''] = scope.scope.split(' ')
  const title = useSession(kind === 'session' ? id : null).data?.title
  if (kind === 'session') return [t.session, title].filter(Boolean).join(' · ')
  return kind === 'preset' ? t.preset(id) : t.host
}

function FiberLine({ fiber, all, row }: { fiber: FiberView; all: FiberView[]; row: HostRow | undefined }): ReactNode {
  const trouble = fiber.error ?? (fiber.missing.length > 0 ? t.waitsFor(fiber.missing.join(', ')) : undefined)
  const providerOf = (service: string, index: number): string => {
    const provider = all.find(other => other.id === fiber.providers[index])
    return provider && provider.plugin !== 'scope' && nameOf(provider) !== service ? `${service} (${nameOf(provider)})` : service
  }
  const facts: [string, string[]][] = [
    [t.requiredBecause, row?.reason ? [row.reason] : []],
    [t.provides, fiber.provides],
    [t.needs, fiber.injects.map(providerOf)],
    [t.usedBy, [...new Set(all.filter(other => other.providers.includes(fiber.id)).map(nameOf))]],
    [t.registered, fiber.effects],
  ]
  const detail = (
    <>
      {row?.deferred && <Badge tone="warning">{t.deferred}</Badge>}
      {row?.mark === 'required' && <span>{t.required}</span>}
      <Badge tone={tones[fiber.state]}>{t[fiber.state]}</Badge>
    </>
  )
  const summary =
    trouble ?? (fiber.provides.length > 0 ? fiber.provides : fiber.effects).filter(name => name !== nameOf(fiber)).join(', ')
  return (
    <Disclosure title={nameOf(fiber)} summary={summary} detail={detail}>
      {trouble && <p className="small tone-danger prewrap">{trouble}</p>}
      <dl className={styles.facts}>
        {facts.map(
          ([label, values]) =>
            values.length > 0 && (
              <Fragment key={label}>
                <dt>{label}</dt>
                <dd>{values.join(', ')}</dd>
              </Fragment>
            ),
        )}
      </dl>
    </Disclosure>
  )
}

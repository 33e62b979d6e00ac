import { type ReactNode, useState } from 'react'
import { useCommand } from '@/client'
import { CodeBlock, CopyButton, Diff, JsonBlock, Loaded, Notice, Segmented } from '@/design'
import { formatBytes } from '@/i18n'
import type { CacheBreak, RebuildRequest, RebuiltRequest, RequestChange } from '@/protocol'
import { asCurl } from './curl'
import { t } from './messages'

/** A body is one line, and laying out a very long one stalls the window. */
const EXACT_CHARACTERS = 100_000

export function RequestView({ view, ...request }: RebuildRequest & { view: 'request' | 'changes' }): ReactNode {
  const rebuilt = useCommand('trajectory.request', request)
  return (
    <Loaded query={rebuilt}>
      {request => (view === 'request' ? <Body request={request} /> : <Change change={request.change} />)}
    </Loaded>
  )
}

function Body({ request }: { request: RebuiltRequest }): ReactNode {
  const [form, setForm] = useState<'formatted' | 'exact'>('formatted')
  const { url, headers, body } = request
  return (
    <>
      <CodeBlock code={[`POST ${url}`, ...headers.map(([name, value]) => `${name}: ${value}`)].join('\n')} wrap />
      <div className="row wrap">
        {body.length <= EXACT_CHARACTERS && (
          <Segmented
            label={t.bodyView}
            value={form}
            onChange={setForm}
            options={[
              { value: 'formatted', label: t.formatted },
              { value: 'exact', label: t.exact },
            ]}
          />
        )}
        <span className="muted small numeric" style={{ marginRight: 'auto' }}>
          {formatBytes(new Blob([body]).size)}
        </span>
        <span className="row tight muted small">
          JSON <CopyButton text={body} />
        </span>
        <span className="row tight muted small">
          curl <CopyButton text={() => asCurl(request)} label={t.copyCurl} />
        </span>
      </div>
      {form === 'exact' ? (
        <CodeBlock code={body} wrap maxHeight="none" />
      ) : (
        <JsonBlock value={JSON.parse(body)} maxHeight="none" />
      )}
    </>
  )
}

function reasons(broke: CacheBreak): string[] {
  const naming = (say: (names: string) => string, names: string[]): string[] => (names.length ? [say(names.join(', '))] : [])
  switch (broke.kind) {
    case 'model':
      return [t.brokeModel(broke.from, broke.to)]
    case 'effort':
      return [t.brokeEffort(broke.from ?? t.defaultEffort, broke.to ?? t.defaultEffort)]
    case 'system':
      return [t.brokeSystem]
    case 'tools':
      return [
        ...naming(t.toolsAdded, broke.added),
        ...naming(t.toolsRemoved, broke.removed),
        ...naming(t.toolsChanged, broke.changed),
      ]
    case 'history':
      return [t.brokeHistory(broke.replaced, broke.reason)]
  }
}

function Change({ change }: { change: RequestChange | null }): ReactNode {
  if (!change) return <Notice>{t.firstRequest}</Notice>
  const system = change.breaks.find(broke => broke.kind === 'system')
  return (
    <>
      {change.breaks.length === 0 ? (
        <Notice tone="success">{t.cacheHolds}</Notice>
      ) : (
        <Notice tone="warning" title={t.cacheBroke}>
          {change.breaks.flatMap(reasons).join('\n')}
        </Notice>
      )}
      {system && <Diff title={t.systemPrompt} before={system.from} after={system.to} />}
      <CodeBlock
        title={t.keptAndAdded(change.kept, change.added.length)}
        code={change.added.map(text => `+ ${text}`).join('\n')}
        wrap
        maxHeight="none"
      />
    </>
  )
}

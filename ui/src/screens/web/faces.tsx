import { Globe, Search } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link, Markdown } from '@/design'
import type { WebHit } from '@/protocol'
import { type CallView, textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import styles from './web.module.css'

function linksOf(call: CallView): WebHit[] | undefined {
  const card = call.result?.card
  return card?.kind === 'links' ? card.links : undefined
}

function Hit({ hit }: { hit: WebHit }): ReactNode {
  return (
    <div>
      {/* `Link` would open anything else as a file. */}
      <div className="truncate">
        {/^https?:\/\//i.test(hit.url) ? <Link href={hit.url}>{hit.title || hit.url}</Link> : hit.title}
      </div>
      {hit.title && <div className="small muted truncate">{hit.url}</div>}
      {hit.snippet && <p className="small">{hit.snippet}</p>}
    </div>
  )
}

export function LinksCard({ card }: { card: { links: WebHit[] } }): ReactNode {
  return (
    <div className={`card padded ${styles.scrolling}`} tabIndex={0}>
      <div className="stack">
        {card.links.map(hit => (
          <Hit key={hit.url} hit={hit} />
        ))}
        {card.links.length === 0 && <p className="muted">{t.nothingFound}</p>}
      </div>
    </div>
  )
}

export function SearchFace(props: ToolFaceProps): ReactNode {
  const { queries } = props.call.args
  const summary = Array.isArray(queries) ? queries.filter(query => typeof query === 'string').join(' · ') : ''
  const links = linksOf(props.call)
  return (
    <ToolCard {...props} icon={Search} title={t.searchWeb} summary={summary} detail={links && t.results(links.length)}>
      {links && <LinksCard card={{ links }} />}
    </ToolCard>
  )
}

export function FetchFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const page = linksOf(call)?.[0]
  return (
    <ToolCard {...props} icon={Globe} title={t.fetch} summary={textArgument(call, 'url')}>
      {page && (
        <div className={`card padded ${styles.scrolling}`} tabIndex={0}>
          <div className="stack">
            <Hit hit={page} />
            {/* The text opens with the title and the address. */}
            <Markdown text={call.text.slice(call.text.indexOf('\n\n') + 2)} />
          </div>
        </div>
      )}
    </ToolCard>
  )
}

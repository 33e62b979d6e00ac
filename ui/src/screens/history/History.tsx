import { Archive, FileJson, FolderInput, History as HistoryIcon, Import, SearchX } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, useRef, useState } from 'react'
import { VList, type VListHandle } from 'virtua'
import { create } from 'zustand'
import { openSession, useCommand } from '@/client'
import { Badge, Button, EmptyState, isComposing, Loaded, Menu, MenuItem, reportError, SearchInput, Segmented } from '@/design'
import { baseName, formatAge, formatDateTime, words } from '@/i18n'
import type { SessionHit, SessionSummary } from '@/protocol'
import { SessionMenu, titleOf } from '../session/SessionMenu'
import { importFile } from './actions'
import { showDshImport } from './DshImport'
import { type Filter, Filters, passes } from './Filters'
import styles from './history.module.css'
import { t } from './messages'

type Found = SessionSummary | SessionHit

const LIMIT = 100

/** Outlasts the screen, so that coming back from a hit finds the same results. */
const useSearch = create<{ query: string; filter: Filter; shelf: 'current' | 'archived' }>(() => ({
  query: '',
  filter: {},
  shelf: 'current',
}))

function open(found: Found): void {
  if ('seq' in found && found.kind !== 'title') openSession(found.holder, { seq: found.seq })
  else openSession(found.id)
}

export default function History(): ReactNode {
  const { query, filter, shelf } = useSearch()
  const isSearch = query.trim() !== ''
  const all = useCommand('sessions.list', {}, { topic: 'sessions' })
  const hits = useCommand(
    'sessions.search',
    { ...filter, query, limit: LIMIT },
    { topic: 'sessions', enabled: isSearch, keepPrevious: true },
  )
  const shelved = (all.data ?? []).filter(session => session.archived === (shelf === 'archived') && passes(session, filter))
  const rows: Found[] = isSearch ? (hits.data ?? []) : shelved
  const [wanted, setActive] = useState(0)
  const active = Math.min(wanted, rows.length - 1)
  const list = useRef<VListHandle>(null)
  const moveTo = (index: number): void => {
    setActive(index)
    list.current?.scrollToIndex(index, { align: 'nearest' })
  }
  const change: typeof useSearch.setState = (next: object) => {
    useSearch.setState(next)
    moveTo(0)
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key]
    if (step === undefined || isComposing(event.nativeEvent) || !rows[active]) return
    event.preventDefault()
    if (step === 0) open(rows[active])
    else moveTo((active + step + rows.length) % rows.length)
  }
  const shelves = [
    { value: 'current', label: t.current },
    { value: 'archived', label: t.archived },
  ] as const
  const results = (): ReactNode =>
    rows.length === 0 ? (
      <Nothing isSearch={isSearch} />
    ) : (
      <VList ref={list} className="grow" data={rows} role="region" aria-label={t.results}>
        {(found, index) => <Row key={found.id} found={found} active={index === active} />}
      </VList>
    )
  return (
    <>
      <div className="bar">
        <h1 className="grow truncate">{t.title}</h1>
        <Menu
          trigger={
            <Button variant="ghost" icon={Import}>
              {t.import}
            </Button>
          }
        >
          <MenuItem icon={FileJson} onSelect={() => importFile().catch(reportError)}>
            {t.importFile}
          </MenuItem>
          <MenuItem icon={FolderInput} onSelect={showDshImport}>
            {t.importDsh}
          </MenuItem>
        </Menu>
      </div>
      <div className={`stack ${styles.column} ${styles.controls}`}>
        <SearchInput
          label={t.search}
          autoFocus
          value={query}
          onValue={query => change({ query })}
          onFocus={event => event.target.select()}
          onKeyDown={onKeyDown}
        />
        <div className={`row wrap tight ${styles.filters}`}>
          <Filters sessions={all.data ?? []} filter={filter} onChange={filter => change({ filter })} />
          <span className="grow" />
          <span className="small muted" role="status">
            {isSearch && rows.length > 0 && (rows.length === LIMIT ? t.best(LIMIT) : t.found(rows.length))}
          </span>
          {!isSearch && <Segmented label={t.show} value={shelf} options={shelves} onChange={shelf => change({ shelf })} />}
        </div>
      </div>
      {isSearch ? <Loaded query={hits}>{results}</Loaded> : <Loaded query={all}>{results}</Loaded>}
    </>
  )
}

function Nothing({ isSearch }: { isSearch: boolean }): ReactNode {
  const { filter, shelf } = useSearch()
  const isFiltered = Object.values(filter).some(value => value !== undefined)
  if (isSearch || isFiltered) {
    return (
      <EmptyState icon={SearchX} title={words.noMatches} description={isSearch && t.noMatchesHint}>
        {isFiltered && <Button onClick={() => useSearch.setState({ filter: {} })}>{t.clearFilters}</Button>}
      </EmptyState>
    )
  }
  if (shelf === 'archived') return <EmptyState icon={Archive} title={t.noArchived} description={t.noArchivedHint} />
  return <EmptyState icon={HistoryIcon} title={t.noSessions} description={t.noSessionsHint} />
}

function Row({ found, active }: { found: Found; active: boolean }): ReactNode {
  const hit = 'seq' in found ? found : undefined
  const snippet = hit?.snippet.map(({ text, matched }, index) => (matched ? <mark key={index}>{text}</mark> : text))
  return (
    <div className={styles.column}>
      <div className={styles.row} data-active={active}>
        <button type="button" className={`stack tight grow ${styles.open}`} onClick={() => open(found)}>
          <span className="row">
            <span className="strong truncate">{hit?.kind === 'title' ? snippet : titleOf(found)}</span>
            {found.pinned && <Badge>{t.pinned}</Badge>}
            {hit?.archived && <Badge>{t.archived}</Badge>}
            <span className={`small muted truncate ${styles.where}`} title={found.workspace}>
              {baseName(found.workspace)}
            </span>
            <span className={`small muted numeric ${styles.age}`} title={formatDateTime(found.updated)}>
              {formatAge(found.updated)}
            </span>
          </span>
          {hit && hit.kind !== 'title' && (
            <span className={`muted ${styles.snippet}`}>
              <Badge>{hit.holder === hit.id ? t[`kind_${hit.kind}`] : t.subagent}</Badge> {snippet}
            </span>
          )}
        </button>
        <SessionMenu session={found} size="small" />
      </div>
    </div>
  )
}

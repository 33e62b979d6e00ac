import { ChevronRight, CircleAlert, Folder, Hand, Pin, Plus } from 'lucide-react'
import { memo, type ReactNode, useEffect, useState } from 'react'
import { VList } from 'virtua'
import {
  openNewSession,
  openSession,
  useActiveSessions,
  useNavigation,
  usePendingAsks,
  usePreferences,
  useRecentSessions,
} from '@/client'
import { ErrorState, IconButton, Spinner } from '@/design'
import { distinctName, formatAge } from '@/i18n'
import type { SessionSummary } from '@/protocol'
import { SessionMenu, titleOf } from '@/screens/session/SessionMenu'
import { useUnread } from './attention'
import { t } from './messages'
import { groupSessions } from './sessionGroups'
import styles from './shell.module.css'

const SHOWN_AT_FIRST = 8

type Mark = 'waiting' | 'running' | 'unread' | 'failed'

const marks: Record<Mark, ReactNode> = {
  waiting: <Hand className="tone-warning" aria-hidden />,
  running: <Spinner />,
  unread: <span className={styles.dot} />,
  failed: <CircleAlert className="tone-danger" aria-hidden />,
}

const SessionRow = memo(function SessionRow({
  session,
  mark,
  current,
  age,
}: {
  session: SessionSummary
  mark?: Mark
  current: boolean
  age: string
}): ReactNode {
  const [menuOpen, setMenuOpen] = useState(false)
  return (
    <div
      className={styles.row}
      data-current={current || undefined}
      onContextMenu={event => {
        event.preventDefault()
        setMenuOpen(true)
      }}
    >
      <button
        type="button"
        className={styles.link}
        aria-current={current ? 'page' : undefined}
        title={titleOf(session)}
        onClick={() => openSession(session.id)}
      >
        <span className={styles.mark} {...(mark && { role: 'img', 'aria-label': t[mark] })}>
          {mark && marks[mark]}
        </span>
        <span className="grow truncate">{titleOf(session)}</span>
        <span className={styles.age} aria-hidden>
          {age}
        </span>
      </button>
      <span className={styles.rowAction}>
        <SessionMenu session={session} size="small" open={menuOpen} onOpenChange={setMenuOpen} />
      </span>
    </div>
  )
})

function GroupRow({ workspace, name, open }: { workspace: string | null; name: string; open: boolean }): ReactNode {
  const key = workspace ?? ''
  const toggle = (): void =>
    void usePreferences.setState(({ folded }) => ({ folded: open ? [...folded, key] : folded.filter(path => path !== key) }))
  return (
    <div className={`${styles.row} ${styles.group}`}>
      <button type="button" className={styles.link} aria-expanded={open} title={key} onClick={toggle}>
        {workspace ? <Folder aria-hidden /> : <Pin aria-hidden />}
        <span className="truncate">{name}</span>
        {!open && <ChevronRight aria-hidden />}
      </button>
      {workspace && (
        <span className={styles.rowAction}>
          <IconButton size="small" icon={Plus} label={t.newSessionIn(name)} onClick={() => openNewSession({ workspace })} />
        </span>
      )}
    </div>
  )
}

export function SessionList(): ReactNode {
  const sessions = useRecentSessions()
  const active = useActiveSessions()
  const asks = usePendingAsks()
  const unread = useUnread()
  const folded = usePreferences(preferences => preferences.folded)
  const current = useNavigation(({ place }) => (place.kind === 'session' ? place.session : undefined))
  const [expanded, setExpanded] = useState<(string | null)[]>([])

  // Coming back to the window renews the ages and finds sessions that the command line made, with no timer while idle.
  const { refetch, dataUpdatedAt } = sessions
  useEffect(() => {
    const renew = (): void => void refetch()
    window.addEventListener('focus', renew)
    return () => window.removeEventListener('focus', renew)
  }, [refetch])

  if (sessions.isError) return <ErrorState error={sessions.error} onRetry={() => void refetch()} />
  if (!sessions.data?.length) return <p className={`grow small muted ${styles.hint}`}>{sessions.data && t.noSessions}</p>

  const markOf = ({ id }: SessionSummary): Mark | undefined => {
    if (asks.some(ask => ask.root === id)) return 'waiting'
    return active.some(one => one.session === id && one.running) ? 'running' : unread[id]
  }
  const groups = groupSessions(sessions.data)
  const folders = groups.flatMap(group => group.workspace ?? [])
  const rows = groups.flatMap(({ workspace, sessions }) => {
    const open = !folded.includes(workspace ?? '')
    const limit = !open ? 0 : expanded.includes(workspace) ? Infinity : SHOWN_AT_FIRST
    const shown = sessions.filter((session, index) => index < limit || session.id === current || markOf(session))
    return [
      <GroupRow
        key={`group ${workspace}`}
        workspace={workspace}
        name={workspace ? distinctName(workspace, folders) : t.pinned}
        open={open}
      />,
      ...shown.map(session => (
        <SessionRow
          key={session.id}
          session={session}
          mark={markOf(session)}
          current={session.id === current}
          age={formatAge(session.updated, dataUpdatedAt)}
        />
      )),
      open && shown.length < sessions.length && (
        <div key={`more ${workspace}`} className={styles.row}>
          <button type="button" className={`small muted ${styles.link}`} onClick={() => setExpanded([...expanded, workspace])}>
            <span className={styles.mark} />
            {t.showMore(sessions.length - shown.length)}
          </button>
        </div>
      ),
    ].filter(Boolean)
  })
  return (
    <VList className="grow" role="group" aria-label={t.sessions}>
      {rows}
    </VList>
  )
}

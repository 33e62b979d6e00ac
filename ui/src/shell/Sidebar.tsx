import { ArrowLeft, Command, type LucideIcon, PanelLeft, Settings, SquarePen } from 'lucide-react'
import { type ReactNode, useSyncExternalStore } from 'react'
import { closePanel, closeSettings, openNewSession, openScreen, openSettings, useNavigation, usePreferences } from '@/client'
import { Contained, IconButton, Shortcut } from '@/design'
import { words } from '@/i18n'
import { slot } from '@/slots'
import { t } from './messages'
import { openPalette } from './overlays'
import { SessionList } from './SessionList'
import styles from './shell.module.css'

const narrow = matchMedia('(max-width: 1100px)')

function onNarrowChange(listener: () => void): () => void {
  narrow.addEventListener('change', listener)
  return () => narrow.removeEventListener('change', listener)
}

/** A narrow window has room for the sidebar or for a side panel, not both. */
export function toggleSidebar(): void {
  const { place, panel } = useNavigation.getState()
  const crowded = narrow.matches && panel !== null && place.kind === 'session'
  if (crowded) closePanel()
  usePreferences.setState(({ sidebarOpen }) => ({ sidebarOpen: crowded || !sidebarOpen }))
}

interface Destination {
  title: string
  icon: LucideIcon
  shortcut?: string
  current?: boolean
  go: () => void
}

function Link({ title, icon: Icon, shortcut, current, go, wide }: Destination & { wide: boolean }): ReactNode {
  if (!wide) return <IconButton icon={Icon} label={title} shortcut={shortcut} aria-pressed={current} onClick={go} />
  return (
    <div className={styles.row} data-current={current || undefined}>
      <button type="button" className={styles.link} aria-current={current ? 'page' : undefined} onClick={go}>
        <Icon aria-hidden />
        <span className="grow truncate">{title}</span>
        {shortcut && <Shortcut keys={shortcut} />}
      </button>
    </div>
  )
}

export function Sidebar(): ReactNode {
  const { place, panel } = useNavigation()
  const isNarrow = useSyncExternalStore(onNarrowChange, () => narrow.matches)
  const wide = usePreferences(preferences => preferences.sidebarOpen) && !(isNarrow && panel && place.kind === 'session')
  const inSettings = place.kind === 'settings'
  const destinations: Destination[] = inSettings
    ? [
        { title: words.back, icon: ArrowLeft, go: closeSettings },
        ...slot('settingsPages').map(({ id, title, icon }) => ({
          title: title(),
          icon,
          current: place.page === id,
          go: () => openSettings(id),
        })),
      ]
    : [
        { title: t.newSession, icon: SquarePen, shortcut: 'Mod+N', current: place.kind === 'new', go: () => openNewSession() },
        ...slot('screens').map(({ id, title, icon, shortcut }) => ({
          title: title(),
          icon,
          shortcut,
          current: place.kind === 'screen' && place.screen === id,
          go: () => openScreen(id),
        })),
      ]
  return (
    <nav className={styles.sidebar} data-wide={wide} aria-label={t.sidebar}>
      <div className={`row tight ${styles.top}`}>
        {wide && <span className="grow strong">{inSettings ? t.settings : 'Weft'}</span>}
        {wide && <IconButton icon={Command} label={t.palette} shortcut="Mod+K" onClick={openPalette} />}
        <IconButton icon={PanelLeft} label={t.toggleSidebar} shortcut="Mod+B" onClick={toggleSidebar} />
      </div>
      {destinations.map(destination => (
        <Link key={destination.title} {...destination} wide={wide} />
      ))}
      <div className="pane">
        {wide && !inSettings && (
          <Contained>
            <SessionList />
          </Contained>
        )}
      </div>
      {!inSettings && <Link title={t.settings} icon={Settings} shortcut="Mod+," go={() => openSettings()} wide={wide} />}
    </nav>
  )
}

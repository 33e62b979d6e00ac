import { X } from 'lucide-react'
import { type ReactNode, useRef } from 'react'
import { closePanel, openPanel, useNavigation, usePreferences } from '@/client'
import { Contained, IconButton } from '@/design'
import { words } from '@/i18n'
import { type SessionProps, slot, type Slots } from '@/slots'
import { t } from './messages'
import styles from './session.module.css'

type Panel = NonNullable<Slots['sidePanels']>[number]

export function togglePanel(id: string): void {
  if (useNavigation.getState().panel?.id === id) closePanel()
  else openPanel(id)
}

// A panel of one session's jobs or terminals would be empty in the next.
let lastSeen = useNavigation.getState().place
useNavigation.subscribe(({ place, panel }) => {
  if (place.kind !== 'session') return
  const moved = lastSeen.kind !== 'session' || lastSeen.session !== place.session
  lastSeen = place
  if (moved && slot('sidePanels').some(({ id, useVisible }) => id === panel?.id && useVisible)) closePanel()
})

const always = (): boolean => true

export function PanelButton({ session, panel }: SessionProps & { panel: Panel }): ReactNode {
  const { useVisible = always } = panel
  const visible = useVisible(session)
  const open = useNavigation(state => state.panel?.id === panel.id)
  return (
    (visible || open) && (
      <IconButton
        icon={panel.icon}
        label={panel.title()}
        shortcut={panel.shortcut}
        aria-pressed={open}
        onClick={() => togglePanel(panel.id)}
      />
    )
  )
}

export function SidePanel({ session }: SessionProps): ReactNode {
  const open = useNavigation(state => state.panel)
  const width = usePreferences(preferences => preferences.panelWidth)
  const frame = useRef<HTMLElement>(null)
  const panel = slot('sidePanels').find(({ id }) => id === open?.id)
  if (!panel) return null
  const resize = (by: number): void =>
    void usePreferences.setState({ panelWidth: Math.max(300, (frame.current?.offsetWidth ?? width) + by) })
  return (
    <section ref={frame} className={`pane ${styles.panel}`} style={{ width }} aria-label={panel.title()}>
      <div
        className={styles.grip}
        role="separator"
        aria-orientation="vertical"
        aria-label={t.resizePanel}
        aria-valuenow={width}
        aria-valuemax={window.innerWidth}
        tabIndex={0}
        onKeyDown={({ key }) => resize(key === 'ArrowLeft' ? 40 : key === 'ArrowRight' ? -40 : 0)}
        onPointerDown={event => {
          event.preventDefault()
          event.currentTarget.setPointerCapture(event.pointerId)
        }}
        onPointerMove={({ currentTarget: grip, pointerId, clientX }) =>
          grip.hasPointerCapture(pointerId) && resize(grip.getBoundingClientRect().x + 3 - clientX)
        }
      />
      <div className="bar">
        <h2 className="grow truncate">{panel.title()}</h2>
        <IconButton icon={X} label={words.close} onClick={closePanel} />
      </div>
      <Contained key={panel.id}>
        <panel.component session={session} item={open?.item} />
      </Contained>
    </section>
  )
}

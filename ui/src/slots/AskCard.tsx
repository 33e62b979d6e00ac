import { Bot, type LucideIcon } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { openSession } from '@/client'
import { Button } from '@/design'
import type { PendingAsk } from '@/protocol'
import { t } from './messages'
import styles from './slots.module.css'
import type { SessionProps } from './types'

interface AskCardProps extends SessionProps {
  pending: PendingAsk
  icon: LucideIcon
  title: string
  /** The buttons, the main one last. They stay in view while `children` scroll. */
  footer: ReactNode
  children: ReactNode
}

/** The frame of everything that an agent asks the user. */
export function AskCard({ session, pending, icon: Icon, title, footer, children }: AskCardProps): ReactNode {
  // The second half of a double click must not answer the ask that comes next.
  const [armed, setArmed] = useState(false)
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), 350)
    return () => clearTimeout(timer)
  }, [])
  return (
    <section className={`card ${styles.ask}`} aria-label={title}>
      <div className="row">
        <Icon className="tone-warning" aria-hidden />
        <h2 className="grow prewrap">{title}</h2>
        {pending.session !== session.id && (
          <Button size="small" variant="ghost" icon={Bot} onClick={() => openSession(pending.session)}>
            {t.fromSubagent}
          </Button>
        )}
      </div>
      <div className={`stack scroll ${styles.askBody}`} tabIndex={0}>
        {children}
      </div>
      <fieldset className="row end wrap" disabled={!armed}>
        {footer}
      </fieldset>
    </section>
  )
}

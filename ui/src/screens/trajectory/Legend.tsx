import type { ReactNode } from 'react'
import styles from './trajectory.module.css'

export function Swatch({ token }: { token: string }): ReactNode {
  return <span className={styles.swatch} style={{ background: `var(--${token})` }} aria-hidden />
}

/** `entries` pair a name with its colour's token; `note` stands at the far end. */
export function Legend({ entries, note }: { entries: [string, string][]; note: ReactNode }): ReactNode {
  return (
    <div className={styles.legend}>
      {entries.map(([name, token]) => (
        <span key={name} className="row tight">
          <Swatch token={token} />
          {name}
        </span>
      ))}
      <span className={`truncate grow ${styles.note}`}>{note}</span>
    </div>
  )
}

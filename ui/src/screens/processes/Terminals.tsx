import { SquareTerminal, Trash2 } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import { openPanel, useAction } from '@/client'
import { EmptyState, IconButton, Loaded, Select } from '@/design'
import type { SessionId } from '@/protocol'
import type { SessionProps } from '@/slots'
import { attachTerminal } from './attachTerminal'
import { ExitBadge } from './ExitBadge'
import { t } from './messages'
import styles from './processes.module.css'
import { useTerminals } from './useTerminals'

function Screen({ session, id }: { session: SessionId; id: string }): ReactNode {
  const frame = useRef<HTMLDivElement>(null)
  useEffect(() => (frame.current ? attachTerminal(frame.current, session, id) : undefined), [session, id])
  return <div ref={frame} className={`grow mono ${styles.screen}`} />
}

export default function Terminals({ session, item }: SessionProps & { item?: string }): ReactNode {
  const close = useAction('terminals.close')
  return (
    <Loaded query={useTerminals(session.id)}>
      {terminals => {
        const chosen = terminals.find(({ id }) => id === item) ?? terminals.at(-1)
        if (!chosen) return <EmptyState icon={SquareTerminal} title={t.noTerminals} description={t.noTerminalsDescription} />
        return (
          <>
            <div className={`row ${styles.toolbar}`}>
              <div className="grow row">
                <Select
                  aria-label={t.terminals}
                  value={chosen.id}
                  onChange={id => openPanel('terminals', id)}
                  options={terminals.map(({ id, command }) => ({ value: id, label: `${id} · ${command.slice(0, 40)}` }))}
                />
              </div>
              <ExitBadge code={chosen.exitCode} />
              <IconButton
                size="small"
                icon={Trash2}
                label={t.closeTerminal}
                busy={close.isPending}
                onClick={() => close.mutate({ session: session.id, id: chosen.id })}
              />
            </div>
            <Screen session={session.id} id={chosen.id} />
            {chosen.exitCode === null && <p className={`small muted ${styles.hint}`}>{t.typingHint}</p>}
          </>
        )
      }}
    </Loaded>
  )
}

import { FoldVertical } from 'lucide-react'
import { Fragment, type ReactNode, useState } from 'react'
import { useAction, useCommand } from '@/client'
import { Button, Popover } from '@/design'
import { formatCost, formatCount } from '@/i18n'
import type { ContextMeter } from '@/protocol'
import { useHasRow } from '@/screens/presets/useHasRow'
import type { SessionProps } from '@/slots'
import styles from './context.module.css'
import { t } from './messages'

const PARTS = [
  ['system', 'var(--series-5)'],
  ['tools', 'var(--series-4)'],
  ['injected', 'var(--series-3)'],
  ['conversation', 'var(--series-1)'],
  ['results', 'var(--series-2)'],
] as const

function Details({ session, meter, onDone }: SessionProps & { meter: ContextMeter; onDone: () => void }): ReactNode {
  const { window, used, total } = meter
  const parts = { ...meter.parts, conversation: meter.parts.user + meter.parts.assistant }
  const send = useAction('session.send', { onSuccess: onDone })
  const canCompact = useHasRow(session.settings.preset, 'command-compact')
  const compact = (): void => send.mutate({ session: session.id, content: [{ text: '/compact' }], delivery: 'queue' })
  return (
    <div className={`stack numeric ${styles.meter}`}>
      <div className="row">
        <h2 className="grow">{t.context}</h2>
        <span className="muted">{t.usedOf(formatCount(used), formatCount(window))}</span>
      </div>
      <div className={styles.bar} aria-hidden>
        {PARTS.map(([part, background]) => (
          <span key={part} style={{ background, width: `${(100 * parts[part]) / Math.max(window, used)}%` }} />
        ))}
      </div>
      <dl className={styles.figures}>
        {PARTS.map(([part, background]) => (
          <Fragment key={part}>
            <dt>
              <span className={styles.swatch} style={{ background }} />
              {t[part]}
            </dt>
            <dd>{formatCount(parts[part])}</dd>
          </Fragment>
        ))}
      </dl>
      <h2>{t.session}</h2>
      <dl className={styles.figures}>
        <dt>{t.input}</dt>
        <dd>{formatCount(total.input)}</dd>
        <dt>{t.output}</dt>
        <dd>{formatCount(total.output)}</dd>
        <dt>{t.cacheHits}</dt>
        <dd>{Math.round((100 * (total.cacheRead ?? 0)) / Math.max(total.input, 1))}%</dd>
        <dt>{t.cost}</dt>
        <dd>{typeof total.cost === 'number' ? formatCost(total.cost) : <span className="muted">{t.noPrices}</span>}</dd>
      </dl>
      {canCompact && !session.parent && (
        <Button icon={FoldVertical} busy={send.isPending} onClick={compact}>
          {t.compact}
        </Button>
      )}
    </div>
  )
}

export function Meter({ session }: SessionProps): ReactNode {
  const [open, setOpen] = useState(false)
  const meter = useCommand(
    'session.context',
    { session: session.id },
    { events: ['assistant/message', 'surface/replace', 'turn/end'] },
  ).data
  if (!meter?.window) return null
  const percent = Math.min(100, Math.ceil((100 * meter.used) / meter.window))
  const trigger = (
    <Button className="numeric" variant="ghost" size="small">
      <svg className={styles.ring} viewBox="0 0 24 24" data-full={percent >= 75} aria-hidden>
        <circle cx="12" cy="12" r="9" />
        <circle cx="12" cy="12" r="9" pathLength="100" strokeDasharray={`${percent} 100`} />
      </svg>
      {t.full(percent)}
      {typeof meter.total.cost === 'number' && ` · ${formatCost(meter.total.cost)}`}
    </Button>
  )
  return (
    <Popover trigger={trigger} label={t.context} side="top" open={open} onOpenChange={setOpen}>
      <Details session={session} meter={meter} onDone={() => setOpen(false)} />
    </Popover>
  )
}

import { AlarmClock, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useAction, useCommand } from '@/client'
import { Button, IconButton, Popover } from '@/design'
import { formatDateTime, formatDuration } from '@/i18n'
import { type SessionProps, textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'

export function Schedules({ session }: SessionProps): ReactNode {
  const schedules = useCommand('schedules.list', { session: session.id }, { topic: ['schedules', 'transcript'] }).data ?? []
  const cancel = useAction('schedules.delete')
  if (schedules.length === 0) return null
  const trigger = (
    <Button variant="ghost" size="small" icon={AlarmClock}>
      {t.scheduled(schedules.length)}
    </Button>
  )
  return (
    <Popover trigger={trigger} label={t.schedules} side="top">
      <div className="stack">
        <h2>{t.schedules}</h2>
        {schedules.map(({ id, prompt, due, everySeconds }) => (
          <div key={id} className="row">
            <div className="grow">
              <p className="prewrap">{prompt}</p>
              <p className="small muted">
                {formatDateTime(due)}
                {everySeconds && ` · ${t.every(formatDuration(everySeconds * 1000))}`}
              </p>
            </div>
            <IconButton size="small" icon={X} label={t.cancel} onClick={() => cancel.mutate({ session: session.id, id })} />
          </div>
        ))}
        <p className="small muted">{t.note}</p>
      </div>
    </Popover>
  )
}

export function ScheduleFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const title =
    call.name === 'schedule_create' ? t.schedule_create : call.name === 'schedule_delete' ? t.schedule_delete : t.schedule_list
  return (
    <ToolCard
      {...props}
      icon={AlarmClock}
      title={title}
      summary={textArgument(call, 'prompt').slice(0, 200) || textArgument(call, 'id')}
    >
      {call.status === 'done' && <p className="prewrap muted">{call.text}</p>}
    </ToolCard>
  )
}

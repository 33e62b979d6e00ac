import { Pause, Play, Target, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useAction, useIsRunning, useLatestEvent } from '@/client'
import { Badge, Button, IconButton, promptText, type Tone, Tooltip } from '@/design'
import { hostText, words } from '@/i18n'
import type { GoalStatus } from '@/protocol'
import { type SessionProps, textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import styles from './steering.module.css'

const tones: Record<GoalStatus, Tone> = {
  active: 'accent',
  paused: 'neutral',
  blocked: 'warning',
  spent: 'warning',
  complete: 'success',
}

export function GoalStrip({ session }: SessionProps): ReactNode {
  const goal = useLatestEvent(session.id, 'goal/change')?.data.goal
  const running = useIsRunning(session.id)
  const send = useAction('session.send')
  if (!goal) return null
  const command = (input: string): Promise<unknown> =>
    // The action has shown a failure already.
    send.mutateAsync({ session: session.id, content: [{ text: `/goal ${input}` }], delivery: 'queue' }).catch(() => false)
  const changeBudget = async (): Promise<boolean> => {
    const initial = String(goal.status === 'spent' ? goal.maxRounds * 2 : goal.maxRounds)
    const rounds = await promptText({ title: t.budget, label: t.rounds, initial, action: words.save })
    return rounds !== null && (await command(`budget ${Number(rounds) || 0}`)) !== false
  }
  const resume = async (): Promise<void> => {
    if (goal.round < goal.maxRounds || (await changeBudget())) await command('resume')
  }
  const isOpen = goal.status !== 'complete'
  return (
    <section className={`card ${styles.strip}`} aria-label={t.goal}>
      <div className="row">
        <Target className="muted" aria-hidden />
        <span className="grow truncate" title={goal.objective}>
          {goal.objective}
        </span>
        <Badge tone={tones[goal.status]}>{t[goal.status]}</Badge>
        <div className={`row tight ${styles.fixed}`}>
          <Tooltip text={t.budget}>
            <Button className="numeric" variant="ghost" size="small" disabled={!isOpen} onClick={() => void changeBudget()}>
              {t.round(goal.round, goal.maxRounds)}
            </Button>
          </Tooltip>
          {goal.status === 'active' && running ? (
            <IconButton size="small" icon={Pause} label={t.pause} onClick={() => void command('pause')} />
          ) : (
            isOpen && <IconButton size="small" icon={Play} label={t.resume} onClick={() => void resume()} />
          )}
          <IconButton size="small" icon={X} label={t.clear} onClick={() => void command('clear')} />
        </div>
      </div>
      {goal.reason && <p className="small muted prewrap">{hostText(goal.reason)}</p>}
    </section>
  )
}

export function GoalFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const title = call.name === 'create_goal' ? t.create_goal : call.name === 'get_goal' ? t.get_goal : t.update_goal
  const outcomes = new Map([
    ['complete', t.complete],
    ['blocked', t.blocked],
    ['pause', t.paused],
    ['resume', t.active],
  ])
  const summary =
    textArgument(call, 'objective') || textArgument(call, 'blocked_reason') || outcomes.get(textArgument(call, 'action'))
  return (
    <ToolCard {...props} icon={Target} title={title} summary={summary}>
      {call.status === 'done' && <p className="prewrap muted">{call.text}</p>}
    </ToolCard>
  )
}

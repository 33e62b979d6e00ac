import { Bot, GitFork, Repeat, SquareArrowOutUpRight } from 'lucide-react'
import type { ReactNode } from 'react'
import { type EventOf, openSession, useCommand } from '@/client'
import { IconButton, Markdown } from '@/design'
import type { Subagent } from '@/protocol'
import { textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import { StateBadge, SubagentRow, useSubagents } from './Roster'

/** The children that a call has started so far. */
function useChildren({ session, call }: ToolFaceProps): Subagent[] {
  const query = { types: ['subagent/start'] }
  const events = useCommand('session.events', { session: session.id, query }, { events: ['subagent/start'] }).data ?? []
  // Some providers reuse call ids from one reply to the next.
  const isOwn = ({ seq, time, data }: EventOf<'subagent/start'>): boolean =>
    data.call === call.id && seq > call.seq && time <= (call.ended ?? time)
  const started = new Set((events as EventOf<'subagent/start'>[]).filter(isOwn).map(event => event.data.session))
  return useSubagents(session.id).data?.filter(child => started.has(child.session)) ?? []
}

function Passage({ title, text }: { title: string; text: string }): ReactNode {
  return (
    <div>
      <p className="small muted">{title}</p>
      <Markdown text={text} />
    </div>
  )
}

export function SubagentFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const [child] = useChildren(props)
  const prompt = textArgument(call, 'prompt')
  const isFork = call.name === 'subagent_fork'
  const outside = isFork ? '' : call.name.replace(/^subagent_?/, '').replaceAll('_', ' ')
  const hasAnswer = call.status === 'done' && !call.text.startsWith('Started subagent ')
  return (
    <ToolCard
      {...props}
      icon={isFork ? GitFork : Bot}
      title={isFork ? t.fork : outside ? `${t.subagent} (${outside})` : t.subagent}
      summary={textArgument(call, 'description') || prompt.slice(0, 200)}
      detail={child && call.status !== 'failed' && <StateBadge state={child.state} />}
      actions={
        child && (
          <IconButton size="small" icon={SquareArrowOutUpRight} label={t.open} onClick={() => openSession(child.session)} />
        )
      }
    >
      <Passage title={t.task} text={prompt} />
      {hasAnswer && <Passage title={t.answer} text={call.text} />}
    </ToolCard>
  )
}

export function RalphFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const rounds = useChildren(props)
  return (
    <ToolCard
      {...props}
      icon={Repeat}
      title={t.ralph}
      summary={textArgument(call, 'objective').slice(0, 200)}
      detail={t.rounds(rounds.length)}
      defaultOpen={call.status === 'running'}
    >
      <div>
        {rounds.map(child => (
          <SubagentRow key={child.session} child={child} />
        ))}
      </div>
      {call.status === 'done' && <Markdown text={call.text} />}
    </ToolCard>
  )
}

export function ControlFace(props: ToolFaceProps): ReactNode {
  const { session, call } = props
  const id = textArgument(call, 'subagent_id') || textArgument(call, 'agent_id')
  const child = useSubagents(session.id).data?.find(other => other.session === id)
  const said = textArgument(call, 'message') || textArgument(call, 'output')
  const title = t[call.name as 'list_agents' | 'send_message' | 'interrupt_agent' | 'report']
  return (
    <ToolCard {...props} icon={Bot} title={title} summary={child?.label ?? said.slice(0, 200)}>
      {said ? <Markdown text={said} /> : call.status === 'done' && <p className="prewrap muted">{call.text}</p>}
    </ToolCard>
  )
}

import { Activity, type LucideIcon, PanelRight, SquareTerminal } from 'lucide-react'
import type { ReactNode } from 'react'
import { openPanel } from '@/client'
import { CodeBlock, IconButton } from '@/design'
import { textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { ExitBadge } from './ExitBadge'
import { t } from './messages'

interface FaceProps extends ToolFaceProps {
  icon: LucideIcon
  titles: Record<string, string>
  summary: string
  show: { label: string; panel: string; item: string }
}

function Face({ titles, summary, show, ...props }: FaceProps): ReactNode {
  const { call } = props
  const card = call.result?.card
  return (
    <ToolCard
      {...props}
      title={titles[call.name] ?? call.name}
      summary={summary && <code>{summary.slice(0, 300)}</code>}
      detail={card?.kind === 'exit' && <ExitBadge code={card.code} />}
      actions={<IconButton size="small" icon={PanelRight} label={show.label} onClick={() => openPanel(show.panel, show.item)} />}
      showsFailure
    >
      {call.text && <CodeBlock code={call.text} maxHeight={260} wrap follow />}
    </ToolCard>
  )
}

export function JobFace(props: ToolFaceProps): ReactNode {
  const id = textArgument(props.call, 'job_id')
  const titles = {
    job_list: t.listJobs,
    job_output: props.call.args.wait === true ? t.waitForJob : t.readJob,
    job_kill: t.killJob,
  }
  const summary = [id, textArgument(props.call, 'reason')].filter(Boolean).join(' · ')
  return (
    <Face {...props} icon={Activity} titles={titles} summary={summary} show={{ label: t.showJob, panel: 'jobs', item: id }} />
  )
}

export function TerminalFace(props: ToolFaceProps): ReactNode {
  const argument = (name: string): string => textArgument(props.call, name)
  const titles = {
    terminal_open: t.openTerminal,
    terminal_send: t.sendToTerminal,
    terminal_read: t.readTerminal,
    terminal_signal: t.signalTerminal,
    terminal_list: t.listTerminals,
    terminal_close: t.endTerminal,
  }
  const summary = argument('command') || argument('text') || argument('signal') || argument('id')
  const item = argument('id') || (/^\[(term-\d+) /m.exec(props.call.text)?.[1] ?? '')
  return (
    <Face
      {...props}
      icon={SquareTerminal}
      titles={titles}
      summary={summary}
      show={{ label: t.showTerminal, panel: 'terminals', item }}
    />
  )
}

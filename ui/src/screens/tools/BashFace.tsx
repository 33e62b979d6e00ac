import { SquareTerminal } from 'lucide-react'
import type { ReactNode } from 'react'
import { Badge, CodeBlock } from '@/design'
import { textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { ExitCard } from './cards'
import { t } from './messages'

/** What a terminal would leave on the screen: no colour codes, and only the last state of a progress line. */
function plain(output: string): string {
  // eslint-disable-next-line no-control-regex
  const lines = output.replace(/\u001b\[[0-?]*[ -/]*[@-~]/g, '').split('\n')
  return lines.map(line => line.split('\r').findLast(part => part !== '') ?? '').join('\n')
}

export function BashFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const command = textArgument(call, 'command')
  const exit = call.result?.card?.kind === 'exit' ? call.result.card : undefined
  const detail = call.args.run_in_background === true ? <Badge>{t.background}</Badge> : exit && <ExitCard card={exit} />
  return (
    <ToolCard
      {...props}
      icon={SquareTerminal}
      title={t.run}
      summary={<code>{command.slice(0, 300)}</code>}
      detail={detail}
      defaultOpen={call.status === 'running' && call.text !== ''}
      showsFailure
    >
      {(command.length > 60 || command.includes('\n')) && <CodeBlock code={command} language="bash" maxHeight={200} wrap />}
      {call.text ? (
        <CodeBlock code={plain(call.text)} maxHeight={260} wrap follow />
      ) : (
        call.result && <p className="muted">{t.noOutput}</p>
      )}
    </ToolCard>
  )
}

import { Braces } from 'lucide-react'
import type { ReactNode } from 'react'
import { CodeBlock } from '@/design'
import { textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'

export function ProgramFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const code = textArgument(call, 'code')
  const summary = textArgument(call, 'description') || code.trim().split('\n', 1)[0]
  const detail = call.children.length > 0 && <span>{t.calls(call.children.length)}</span>
  return (
    <ToolCard {...props} icon={Braces} title={t.program} summary={summary} detail={detail} showsFailure>
      <CodeBlock code={code} language="ts" firstLine={1} />
      {call.text && <CodeBlock code={call.text} title={t.output} wrap follow={!call.result} />}
    </ToolCard>
  )
}

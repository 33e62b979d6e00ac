import { Blocks, Layers } from 'lucide-react'
import type { ReactNode } from 'react'
import { CodeBlock } from '@/design'
import { CardFace, type CardFaceProps, textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { Capabilities } from './capabilities'
import { t } from './messages'

export function CreatorFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  const code = textArgument(call, 'code')
  const title = call.name in t ? String(t[call.name as keyof typeof t]) : call.name
  const summary = ['id', 'name', 'purpose'].map(name => textArgument(call, name)).filter(Boolean)
  // While the ask waits, its own card shows this.
  const preview = call.asked?.answer && call.asked.ask.kind === 'approval' ? call.asked.ask.preview : null
  const icon = call.name.startsWith('cordis_preset') ? Layers : Blocks
  return (
    <ToolCard {...props} icon={icon} title={title} summary={summary.join(' · ')} showsFailure>
      {code && <CodeBlock code={code} language="ts" firstLine={1} />}
      {preview && <CardFace card={preview} />}
      {call.text && <CodeBlock code={call.text} wrap />}
    </ToolCard>
  )
}

export function PluginCard({ card }: CardFaceProps<'plugin'>): ReactNode {
  return (
    <>
      <Capabilities capabilities={card.capabilities} />
      <CodeBlock
        code={card.source}
        language="ts"
        maxHeight="none"
        wrap
        title={
          <span className="truncate">
            {card.id} · {card.purpose}
          </span>
        }
      />
    </>
  )
}

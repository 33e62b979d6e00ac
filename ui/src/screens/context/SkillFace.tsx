import { BookOpen } from 'lucide-react'
import type { ReactNode } from 'react'
import { Markdown } from '@/design'
import { textArgument, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'

export function SkillFace(props: ToolFaceProps): ReactNode {
  const { call } = props
  return (
    <ToolCard {...props} icon={BookOpen} title={t.skill} summary={textArgument(call, 'name')}>
      {call.status === 'done' && <Markdown text={call.text} />}
    </ToolCard>
  )
}

import { BookOpen, Boxes, FileCode, Globe, type LucideIcon, SquareTerminal } from 'lucide-react'
import type { ReactNode } from 'react'
import { CodeBlock, Disclosure, List, ListRow, Section } from '@/design'
import type { PowerKind, PresetReview } from '@/protocol'
import { t } from './messages'

/** What a preset from elsewhere could do, shown before it is imported. */
export function Review({ review }: { review: PresetReview }): ReactNode {
  const kinds: Record<PowerKind, [LucideIcon, ReactNode]> = {
    process: [
      SquareTerminal,
      <span key="process" className="tone-danger">
        {t.process}
      </span>,
    ],
    server: [Globe, t.server],
    script: [FileCode, t.script],
    skill: [BookOpen, t.skill],
    builtIn: [Boxes, t.usesBuiltIns],
  }
  return (
    <Section title={t.mayDo}>
      <List>
        {review.powers.map(({ kind, detail }, index) => (
          <ListRow
            key={index}
            icon={kinds[kind][0]}
            title={kinds[kind][1]}
            description={<span className="mono prewrap">{detail}</span>}
          />
        ))}
        {review.powers.length === 0 && <ListRow title={t.doesNothing} />}
      </List>
      <Disclosure title={t.rows}>
        <CodeBlock code={review.text} language="yaml" wrap />
      </Disclosure>
      <Disclosure title={t.files(review.files.length)}>
        <CodeBlock code={review.files.join('\n')} />
      </Disclosure>
    </Section>
  )
}

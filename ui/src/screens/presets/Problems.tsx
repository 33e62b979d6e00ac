import type { ReactNode } from 'react'
import { Notice, withCode } from '@/design'
import { baseName } from '@/i18n'
import type { Problem } from '@/protocol'
import { t } from './messages'

export function placeOf({ file, line }: Problem): string {
  return line ? t.line(baseName(file), line) : baseName(file)
}

export function Problems({ problems, actions }: { problems: Problem[]; actions?: ReactNode }): ReactNode {
  return (
    problems.length > 0 && (
      <Notice tone="danger" actions={actions}>
        {problems.map((problem, index) => (
          <p key={index}>
            <span className="strong">{placeOf(problem)}:</span> {withCode(problem.message)}
          </p>
        ))}
      </Notice>
    )
  )
}

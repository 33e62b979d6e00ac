import { memo, type ReactNode } from 'react'
import { baseName } from '@/i18n'
import { onDemand } from './onDemand'

/** Past this many characters, colouring would hold up a frame. */
const LONGEST_HIGHLIGHTED = 30_000

interface Props {
  code: string
  language?: string
}

const useHighlighter = onDemand(() => import('./highlighter'))

export const Highlighted = memo(function Highlighted({ code, language = '' }: Props): ReactNode {
  const highlighter = useHighlighter(language !== '' && code.length <= LONGEST_HIGHLIGHTED)
  return highlighter ? highlighter.highlight(code, language) : code
})

/** The highlighter knows languages by their usual extensions. */
export function languageOf(path: string): string | undefined {
  return baseName(path).split('.').at(-1)?.toLowerCase()
}

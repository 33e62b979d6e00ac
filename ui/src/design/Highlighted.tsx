import { lazy, memo, type ReactNode, Suspense } from 'react'
import { baseName } from '@/i18n'

/** Past this many characters, colouring would hold up a frame. */
const LONGEST_HIGHLIGHTED = 30_000

interface Props {
  code: string
  language?: string
}

const Coloured = lazy(async () => {
  const { highlight } = await import('./highlighter')
  return { default: ({ code, language }: Required<Props>): ReactNode => highlight(code, language) }
})

export const Highlighted = memo(function Highlighted({ code, language }: Props): ReactNode {
  if (!language || code.length > LONGEST_HIGHLIGHTED) return code
  return (
    <Suspense fallback={code}>
      <Coloured code={code} language={language} />
    </Suspense>
  )
})

/** The highlighter knows languages by their usual extensions. */
export function languageOf(path: string): string | undefined {
  return baseName(path).split('.').at(-1)?.toLowerCase()
}

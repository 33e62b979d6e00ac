import { type ReactNode, useState } from 'react'
import { words } from '@/i18n'
import { Button } from './Button'

/** Laying out more than this at once holds up the window. */
const CHARACTERS_AT_ONCE = 20_000

/** Text of any length, shown a part at a time. */
export function PlainText({ text }: { text: string }): ReactNode {
  const [limit, setLimit] = useState(CHARACTERS_AT_ONCE)
  return (
    <>
      <p className="prewrap">{text.slice(0, limit)}</p>
      {text.length > limit && (
        <Button size="small" onClick={() => setLimit(limit + 5 * CHARACTERS_AT_ONCE)}>
          {words.showMore}
        </Button>
      )}
    </>
  )
}

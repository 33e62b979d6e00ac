import type { ReactNode } from 'react'
import styles from './composer.module.css'
import { t } from './messages'
import type { Suggestion } from './suggestions'

interface SuggestionListProps {
  id: string
  suggestions: Suggestion[]
  active: number
  onPick: (suggestion: Suggestion) => void
}

/** The name comes first, so that it is a deep folder that is cut short. */
function MatchedPath({ path, matched }: { path: string; matched: number[] }): ReactNode {
  const letters = [...path]
  const marked = letters.map((letter, at) => (matched.includes(at) ? <b key={at}>{letter}</b> : letter))
  const nameAt = letters.lastIndexOf('/', -2) + 1
  return (
    <>
      <span className="mono truncate">{marked.slice(nameAt)}</span>
      <span className="grow small muted truncate">{marked.slice(0, Math.max(nameAt - 1, 0))}</span>
    </>
  )
}

/** The focus stays in the composer, which moves `active`. */
export function SuggestionList({ id, suggestions, active, onPick }: SuggestionListProps): ReactNode {
  return (
    <div
      id={id}
      className={`floating menu ${styles.suggestions}`}
      role="listbox"
      aria-label={t.suggestions}
      tabIndex={0}
      onMouseDown={event => event.preventDefault()}
    >
      {suggestions.map((suggestion, index) => (
        <div
          key={suggestion.label}
          id={`${id}-${index}`}
          ref={index === active ? element => element?.scrollIntoView({ block: 'nearest' }) : undefined}
          className="menu-item"
          role="option"
          aria-selected={index === active}
          data-highlighted={index === active || undefined}
          onClick={() => onPick(suggestion)}
        >
          {suggestion.matched ? (
            <MatchedPath path={suggestion.label} matched={suggestion.matched} />
          ) : (
            <span className="mono truncate">{suggestion.label}</span>
          )}
          {suggestion.detail && <span className="grow small muted truncate">{suggestion.detail}</span>}
        </div>
      ))}
    </div>
  )
}

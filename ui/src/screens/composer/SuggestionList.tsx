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
          <span className="mono truncate">
            {suggestion.matched
              ? [...suggestion.label].map((letter, at) => (suggestion.matched?.includes(at) ? <b key={at}>{letter}</b> : letter))
              : suggestion.label}
          </span>
          {suggestion.detail && <span className="grow small muted truncate">{suggestion.detail}</span>}
        </div>
      ))}
    </div>
  )
}

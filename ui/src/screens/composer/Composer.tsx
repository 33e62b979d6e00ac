import { ArrowUp, Square } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef, useState } from 'react'
import { setDraft, usePreferences } from '@/client'
import { useDraftImages } from '@/client/draftImages'
import { useDrafts } from '@/client/drafts'
import { IconButton, isComposing, reportError, shortcutLabel } from '@/design'
import { words } from '@/i18n'
import type { Choices, Delivery, Part, Target } from '@/protocol'
import { Parts, slot } from '@/slots'
import { AttachButton, Attachments, pasteImages } from './Attachments'
import styles from './composer.module.css'
import { t } from './messages'
import { recallLast } from './outbox'
import { ChoicePickers, useModel } from './pickers'
import { SuggestionList } from './SuggestionList'
import { type Suggestion, triggerAt, useSuggestions } from './suggestions'

export const COMPOSER_ID = 'composer'
const NO_IMAGES: Part[] = []

interface ComposerProps {
  /** The key of its draft. */
  draft: string
  target: Target | null
  workspace: string | null
  choices: Choices
  onChoose: (changed: Choices) => void
  onSend: (delivery: Delivery) => void
  /** Given while a turn runs. */
  onStop?: () => void
  /** While a session is being made. */
  busy?: boolean
}

export function Composer({ draft, target, workspace, choices, onChoose, onSend, onStop, busy }: ComposerProps): ReactNode {
  const text = useDrafts(drafts => drafts[draft] ?? '')
  const images = useDraftImages(all => all[draft] ?? NO_IMAGES)
  const whileBusy = usePreferences(preferences => preferences.whileBusy)
  const model = useModel(choices.model)
  const field = useRef<HTMLTextAreaElement>(null)
  const listId = useId()
  /** Null while the suggestions are dismissed. */
  const [caret, setCaret] = useState<number | null>(null)
  const [moved, setMoved] = useState(0)
  const trigger = caret === null ? null : triggerAt(text, caret)
  const { suggestions, bestToCome } = useSuggestions(trigger, target, workspace)
  const active = Math.min(moved, suggestions.length - 1)
  const canSend = !busy && (text.trim() !== '' || images.length > 0)

  useEffect(() => {
    const box = field.current
    box?.focus()
    box?.setSelectionRange(box.value.length, box.value.length)
    // The launch benchmark reads this.
    if (performance.getEntriesByName('composer-ready').length === 0)
      requestAnimationFrame(() => performance.mark('composer-ready'))
  }, [])

  const pick = ({ insert }: Suggestion): void => {
    const box = field.current
    // A pick that had to wait for its file may find more typed since, or the text changed.
    if (!trigger || caret === null || !box?.value.startsWith(text.slice(0, caret))) return
    box.setRangeText(insert, trigger.start, caret, box.selectionStart > caret ? 'preserve' : 'end')
    setDraft(draft, box.value)
    setCaret(null)
  }
  const send = (other = false): void => {
    if (!canSend) return
    setCaret(null)
    onSend(onStop && (whileBusy === 'steer') !== other ? 'steer' : 'queue')
    field.current?.focus()
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    if (isComposing(event)) return
    const suggestion = suggestions[active]
    const typedInFull = suggestion?.insert.trim() === text && trigger?.sign === '/'
    const enter = event.key === 'Enter' && !event.shiftKey
    const picks = (event.key === 'Tab' && !event.shiftKey) || (enter && !typedInFull)
    const other = event.ctrlKey || event.metaKey
    if (suggestion && event.key === 'ArrowDown') setMoved((active + 1) % suggestions.length)
    else if (suggestion && event.key === 'ArrowUp') setMoved((active + suggestions.length - 1) % suggestions.length)
    else if (bestToCome && picks)
      bestToCome().then(best => (best ? pick(best) : enter && field.current?.value === text && send(other)), reportError)
    else if (suggestion && picks) pick(suggestion)
    else if (suggestion && event.key === 'Escape') setCaret(null)
    else if (enter) send(other)
    else if (event.key === 'ArrowUp' && text === '' && target && 'session' in target)
      recallLast(target.session).catch(reportError)
    else if (event.key === 'Escape' && onStop) onStop()
    else return
    event.preventDefault()
  }

  const busyPlaceholder = (whileBusy === 'queue' ? t.queuePlaceholder : t.steerPlaceholder)(shortcutLabel('Mod+Enter'))
  return (
    <div className={styles.composer}>
      {suggestions.length > 0 && <SuggestionList id={listId} suggestions={suggestions} active={active} onPick={pick} />}
      {images.length > 0 && <Attachments draft={draft} images={images} unseen={model?.images === false} />}
      <div className={styles.field}>
        <div aria-hidden>{text.slice(0, 4000)} </div>
        <textarea
          ref={field}
          id={COMPOSER_ID}
          rows={1}
          value={text}
          aria-label={t.message}
          aria-autocomplete="list"
          aria-controls={suggestions.length > 0 ? listId : undefined}
          aria-activedescendant={suggestions.length > 0 ? `${listId}-${active}` : undefined}
          placeholder={onStop ? busyPlaceholder : target && 'session' in target ? t.replyPlaceholder : t.startPlaceholder}
          onChange={({ target: box }) => {
            setDraft(draft, box.value)
            setCaret(box.selectionStart)
            setMoved(0)
          }}
          onSelect={({ currentTarget: box }) => caret !== null && setCaret(box.selectionStart)}
          onBlur={() => setCaret(null)}
          onKeyDown={onKeyDown}
          onPaste={event => pasteImages(draft, event).catch(reportError)}
        />
      </div>
      <div className={`row tight ${styles.tools}`}>
        <AttachButton draft={draft} />
        <ChoicePickers choices={choices} onChange={onChoose} />
        <Parts of={slot('composerTools')} props={{ choices, onChoose }} />
        <span className="grow" />
        {onStop && (
          <IconButton
            variant="default"
            className={styles.stop}
            icon={Square}
            label={words.stop}
            shortcut="Escape"
            onClick={onStop}
          />
        )}
        {(!onStop || canSend) && (
          <IconButton
            variant="primary"
            icon={ArrowUp}
            label={onStop ? t[whileBusy] : t.send}
            shortcut="Enter"
            busy={busy}
            disabled={!canSend}
            onClick={() => send()}
          />
        )}
      </div>
    </div>
  )
}

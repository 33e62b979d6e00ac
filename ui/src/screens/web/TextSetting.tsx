import { type ReactNode, useState } from 'react'
import { Input, isComposing, SettingRow } from '@/design'
import styles from './web.module.css'

/** Saved on Enter or on leaving the field. */
export function TextSetting({
  label,
  description,
  placeholder,
  value,
  onSave,
}: {
  label: string
  description?: ReactNode
  placeholder: string
  value: string | null | undefined
  onSave: (value: string | null) => void
}): ReactNode {
  const [draft, setDraft] = useState<{ text: string; over: typeof value }>()
  // A draft lasts until the saved value changes, by its own save or by an edit elsewhere.
  if (draft && draft.over !== value) setDraft(undefined)
  const save = (): void => {
    if (draft && draft.text.trim() !== (value ?? '')) onSave(draft.text.trim() || null)
  }
  return (
    <SettingRow label={label} description={description}>
      <div className={styles.control}>
        <Input
          mono
          placeholder={placeholder}
          value={draft?.text ?? value ?? ''}
          onValue={text => setDraft({ text, over: value })}
          onBlur={save}
          onKeyDown={event => event.key === 'Enter' && !isComposing(event.nativeEvent) && save()}
        />
      </div>
    </SettingRow>
  )
}

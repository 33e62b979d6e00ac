import { CircleCheck } from 'lucide-react'
import { type ReactNode, useEffect, useMemo, useState } from 'react'
import { create } from 'zustand'
import { useAction, useCommand } from '@/client'
import { Badge, Button, Editor, Notice } from '@/design'
import { baseName, words } from '@/i18n'
import type { PresetDetail } from '@/protocol'
import { t } from './messages'
import { Problems } from './Problems'

const FILE = 'agent.cordis.yml'
const PAUSE_BEFORE_CHECK_MS = 250

interface Draft {
  text: string
  /** The file as it was when the edit began. */
  base: string
}

/** By preset, so that an edit outlasts a look at another page. */
const useDrafts = create<Record<string, Draft | undefined>>(() => ({}))

export function useDraft(id: string): Draft | undefined {
  return useDrafts(drafts => drafts[id])
}

export function Yaml({ detail }: { detail: PresetDetail }): ReactNode {
  const { id, builtIn } = detail.summary
  const draft = useDraft(id)
  const text = draft?.text ?? detail.text
  const setDraft = (next?: Draft): void => useDrafts.setState({ [id]: next })
  // The draft ends when the file is seen to hold it, so the editor never flips back to the old text after a save.
  useEffect(() => {
    if (draft?.text === detail.text) useDrafts.setState({ [id]: undefined })
  }, [id, draft, detail.text])

  const [checkedText, setCheckedText] = useState(text)
  useEffect(() => {
    const timer = setTimeout(() => setCheckedText(text), PAUSE_BEFORE_CHECK_MS)
    return () => clearTimeout(timer)
  }, [text])
  const check = useCommand('presets.check', { id, text: checkedText }, { topic: 'presets', enabled: !!draft, keepPrevious: true })
  const problems = (draft && check.data) || detail.problems
  const marks = useMemo(
    () => problems.flatMap(({ file, line, message }) => (line && baseName(file) === FILE ? [{ line, message }] : [])),
    [problems],
  )

  const write = useAction('presets.write', {
    onSuccess: (_, saved) => useDrafts.setState(({ [id]: now }) => ({ [id]: now && { ...now, base: saved.text } })),
  })
  const isOwnSave = write.variables?.base === detail.text || write.variables?.text === detail.text
  const hasConflict = draft && draft.base !== detail.text && !isOwnSave
  const save = (base?: string): void => {
    if (base !== undefined) write.mutate({ id, text, base })
  }
  const resolutions = (
    <>
      <Button size="small" onClick={() => setDraft()}>
        {t.loadTheirs}
      </Button>
      <Button size="small" onClick={() => save(detail.text)}>
        {t.keepMine}
      </Button>
    </>
  )
  return (
    <>
      {hasConflict && (
        <Notice tone="warning" actions={resolutions}>
          {t.changedOnDisk}
        </Notice>
      )}
      <Editor
        label={FILE}
        value={text}
        onChange={builtIn ? undefined : next => setDraft({ text: next, base: draft?.base ?? detail.text })}
        onSave={() => save(draft?.base)}
        problems={marks}
        height="max(200px, 100vh - 370px)"
      />
      {!builtIn && (
        <div className="row">
          {problems.length === 0 && (
            <span className="row small muted">
              <CircleCheck className="tone-success" aria-hidden />
              {t.noProblems}
            </span>
          )}
          <span className="grow" />
          {draft && <Badge>{t.unsaved}</Badge>}
          <Button disabled={!draft} onClick={() => setDraft()}>
            {t.discard}
          </Button>
          <Button variant="primary" disabled={!draft || hasConflict} busy={write.isPending} onClick={() => save(draft?.base)}>
            {words.save}
          </Button>
        </div>
      )}
      <Problems problems={problems} />
    </>
  )
}

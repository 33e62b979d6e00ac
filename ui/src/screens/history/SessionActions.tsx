import { Archive, ArchiveRestore, FileJson, FileText, GitFork, Pencil, Pin, PinOff, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { call } from '@/client'
import { MenuItem, MenuSeparator, reportError } from '@/design'
import { words } from '@/i18n'
import type { SessionProps } from '@/slots'
import { archive, exportAs, fork, remove, rename, restore } from './actions'
import { t } from './messages'

export function SessionActions({ session }: SessionProps): ReactNode {
  const { id, pinned, archived, parent } = session
  const markdown = (
    <MenuItem icon={FileText} onSelect={() => exportAs(session, 'markdown').catch(reportError)}>
      {t.exportMarkdown}
    </MenuItem>
  )
  // A subagent is kept, moved and deleted with its parent.
  if (parent) return markdown
  return (
    <>
      <MenuItem icon={Pencil} onSelect={() => rename(session).catch(reportError)}>
        {words.rename}
      </MenuItem>
      <MenuItem
        icon={pinned ? PinOff : Pin}
        onSelect={() => call('session.mark', { session: id, pinned: !pinned }).catch(reportError)}
      >
        {pinned ? t.unpin : t.pin}
      </MenuItem>
      <MenuItem icon={GitFork} onSelect={() => fork(session).catch(reportError)}>
        {t.fork}
      </MenuItem>
      {markdown}
      <MenuItem icon={FileJson} onSelect={() => exportAs(session, 'jsonl').catch(reportError)}>
        {t.exportJsonl}
      </MenuItem>
      <MenuSeparator />
      <MenuItem
        icon={archived ? ArchiveRestore : Archive}
        onSelect={() => (archived ? restore : archive)(session).catch(reportError)}
      >
        {archived ? t.restore : t.archive}
      </MenuItem>
      <MenuItem icon={Trash2} danger onSelect={() => remove(session).catch(reportError)}>
        {words.delete}
      </MenuItem>
    </>
  )
}

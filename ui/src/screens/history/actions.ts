import { call, openNewSession, openSession, pickFile, pickSavePath, setDraft, useNavigation } from '@/client'
import { setDraftImages } from '@/client/draftImages'
import { confirm, promptText, reportError, toast } from '@/design'
import { baseName, words } from '@/i18n'
import type { ExportFormat, SessionId, SessionSummary } from '@/protocol'
import { titleOf } from '../session/SessionMenu'
import { t } from './messages'

function leave({ id, workspace }: SessionSummary): void {
  const { place } = useNavigation.getState()
  if (place.kind === 'session' && place.session === id) openNewSession({ workspace })
}

export async function rename({ id, title: initial }: SessionSummary): Promise<void> {
  const title = await promptText({ title: t.renameTitle, label: t.sessionTitle, initial, action: words.rename })
  if (title) await call('session.rename', { session: id, title })
}

export async function restore({ id }: SessionSummary): Promise<void> {
  await call('session.mark', { session: id, archived: false })
}

export async function archive(session: SessionSummary): Promise<void> {
  await call('session.mark', { session: session.id, archived: true })
  leave(session)
  toast(t.wasArchived, { action: { label: t.undo, run: () => void restore(session).catch(reportError) } })
}

export function openFork(fork: SessionId): void {
  openSession(fork)
  toast(t.forked)
}

export async function fork({ id }: SessionSummary): Promise<void> {
  openFork(await call('session.fork', { session: id }))
}

export async function exportAs(session: SessionSummary, format: ExportFormat): Promise<void> {
  const name = session.title.replace(/[^\p{L}\p{N}]+/gu, '-').replace(/^-|-$/g, '')
  const [title, ending] = format === 'markdown' ? [t.exportMarkdown, 'md'] : [t.exportJsonl, 'jsonl']
  const path = await pickSavePath(title, `${Array.from(name).slice(0, 60).join('') || session.id}.${ending}`)
  if (!path) return
  await call('session.export', { session: session.id, format, path })
  toast(t.exported(baseName(path)), { tone: 'success' })
}

export async function remove(session: SessionSummary): Promise<void> {
  if (!(await confirm({ title: t.deleteTitle(titleOf(session)), description: t.deleteHint, action: words.delete, danger: true })))
    return
  leave(session)
  await call('session.delete', { session: session.id })
  setDraft(session.id, '')
  setDraftImages(session.id, [])
}

export async function importFile(): Promise<void> {
  const path = await pickFile(t.importFile)
  const [first] = path ? await call('sessions.import', { path }) : []
  if (!first) return
  openSession(first.id)
  toast(first.added ? t.importedFile : t.alreadyHere)
}

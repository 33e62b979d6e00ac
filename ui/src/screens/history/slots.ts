import { Archive, Download, GitFork, History, Import, Pencil } from 'lucide-react'
import { lazy } from 'react'
import { words } from '@/i18n'
import type { SessionSummary } from '@/protocol'
import type { PaletteCommand, Slots } from '@/slots'
import { archive, exportAs, fork, importFile, rename } from './actions'
import { DshOffer, FirstRunDshOffer, showDshImport } from './DshImport'
import { t } from './messages'
import { SessionActions } from './SessionActions'
import { EditAndResend, TurnActions } from './TurnActions'

function onSession(run: (session: SessionSummary) => Promise<void>): Pick<PaletteCommand, 'when' | 'run'> {
  return { when: session => Boolean(session && !session.parent), run: session => session && run(session) }
}

export default {
  screens: [
    {
      id: 'history',
      order: 10,
      title: () => t.title,
      icon: History,
      shortcut: 'Mod+Shift+F',
      component: lazy(() => import('./History')),
    },
  ],
  sessionMenu: [{ component: SessionActions }],
  turnActions: [{ component: TurnActions }],
  messageActions: [{ component: EditAndResend }],
  firstRun: [{ order: -10, component: FirstRunDshOffer }],
  newSessionNotes: [{ order: 90, component: DshOffer }],
  commands: [
    { id: 'rename', title: () => words.rename, icon: Pencil, ...onSession(rename) },
    { id: 'fork', title: () => t.fork, icon: GitFork, ...onSession(fork) },
    { id: 'archive', title: () => t.archive, icon: Archive, ...onSession(archive) },
    { id: 'export', title: () => t.exportMarkdown, icon: Download, ...onSession(session => exportAs(session, 'markdown')) },
    { id: 'import-file', title: () => t.importFile, icon: Import, run: importFile },
    { id: 'import-dsh', title: () => t.importDsh, icon: Import, run: showDshImport },
  ],
} satisfies Slots

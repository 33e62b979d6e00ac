import { Activity, SquareTerminal } from 'lucide-react'
import { lazy } from 'react'
import type { Slots } from '@/slots'
import { JobFace, TerminalFace } from './faces'
import { JobsPanel, RunningJobs, useJobs } from './Jobs'
import { t } from './messages'
import { SandboxNote } from './SandboxNote'
import { useTerminals } from './useTerminals'

export default {
  sidePanels: [
    {
      id: 'jobs',
      title: () => t.jobs,
      icon: Activity,
      component: JobsPanel,
      useVisible: function useHasJobs(session): boolean {
        return Boolean(useJobs(session.id).data?.length)
      },
    },
    {
      id: 'terminals',
      title: () => t.terminals,
      icon: SquareTerminal,
      component: lazy(() => import('./Terminals')),
      useVisible: function useHasTerminals(session): boolean {
        return Boolean(useTerminals(session.id).data?.length)
      },
    },
  ],
  composerFooter: [{ component: RunningJobs }],
  newSessionNotes: [{ component: SandboxNote }],
  toolFaces: { 'job_*': JobFace, 'terminal_*': TerminalFace },
} satisfies Slots

import { Bot } from 'lucide-react'
import type { Slots } from '@/slots'
import { ControlFace, RalphFace, SubagentFace } from './faces'
import { t } from './messages'
import { SubagentsPanel, useSubagents, WorkingSubagents } from './Roster'

export default {
  sidePanels: [
    {
      id: 'subagents',
      title: () => t.subagents,
      icon: Bot,
      component: SubagentsPanel,
      useVisible: function useHasSubagents(session): boolean {
        return Boolean(useSubagents(session.parent ?? session.id).data?.length)
      },
    },
  ],
  composerFooter: [{ component: WorkingSubagents }],
  toolFaces: {
    'subagent*': SubagentFace,
    ralph: RalphFace,
    list_agents: ControlFace,
    send_message: ControlFace,
    interrupt_agent: ControlFace,
    report: ControlFace,
  },
} satisfies Slots

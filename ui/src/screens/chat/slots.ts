import { MessageSquare, TextSearch } from 'lucide-react'
import { openSession } from '@/client'
import type { Slots } from '@/slots'
import { Chat } from './Chat'
import { useFind } from './FindBar'
import { NoticeFace, ReplacementFace } from './MessageRows'
import { t } from './messages'

export default {
  sessionTabs: [{ id: 'chat', title: () => t.chat, icon: MessageSquare, order: 0, component: Chat }],
  eventFaces: { 'session/notice': NoticeFace, 'surface/replace': ReplacementFace },
  commands: [
    {
      id: 'find',
      title: () => t.find,
      icon: TextSearch,
      shortcut: 'Mod+F',
      when: session => session !== undefined,
      run: session => {
        if (session) openSession(session.id)
        useFind.setState(({ opened }) => ({ opened: opened + 1 }))
      },
    },
  ],
} satisfies Slots

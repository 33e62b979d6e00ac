import { FileDiff } from 'lucide-react'
import { lazy } from 'react'
import type { Slots } from '@/slots'
import { LastRewind } from './LastRewind'
import { t } from './messages'
import { RewindButton, TurnChanges } from './turnActions'

export default {
  sidePanels: [
    {
      id: 'changes',
      order: 10,
      title: () => t.title,
      icon: FileDiff,
      shortcut: 'Mod+Shift+D',
      component: lazy(() => import('./Changes')),
    },
  ],
  turnActions: [
    { order: 60, component: RewindButton },
    { order: 95, component: TurnChanges },
  ],
  composerStrips: [{ order: 10, component: LastRewind }],
} satisfies Slots

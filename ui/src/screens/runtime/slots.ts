import { Blocks, PanelsTopLeft } from 'lucide-react'
import { lazy } from 'react'
import type { Slots } from '@/slots'
import { CreatorFace, PluginCard } from './creatorFaces'
import { t } from './messages'
import { Panels, usePanels, ViewCard } from './views'

export default {
  screens: [{ id: 'runtime', order: 70, title: () => t.title, icon: Blocks, component: lazy(() => import('./Runtime')) }],
  sidePanels: [
    {
      id: 'plugin-panels',
      title: () => t.panels,
      icon: PanelsTopLeft,
      component: Panels,
      useVisible: session => Boolean(usePanels(session.id).data?.length),
    },
  ],
  toolFaces: { 'cordis_*': CreatorFace },
  cardFaces: { plugin: PluginCard, view: ViewCard },
} satisfies Slots

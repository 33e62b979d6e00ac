import { Globe } from 'lucide-react'
import { lazy } from 'react'
import type { Slots } from '@/slots'
import { FetchFace, LinksCard, SearchFace } from './faces'
import { t } from './messages'

export default {
  settingsPages: [{ id: 'web', order: 40, title: () => t.title, icon: Globe, component: lazy(() => import('./WebPage')) }],
  toolFaces: { web_fetch: FetchFace, web_search: SearchFace },
  cardFaces: { links: LinksCard },
} satisfies Slots

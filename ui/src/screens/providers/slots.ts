import { Cloud } from 'lucide-react'
import { lazy } from 'react'
import type { Slots } from '@/slots'
import { t } from './messages'

export default {
  settingsPages: [
    { id: 'providers', order: 10, title: () => t.title, icon: Cloud, component: lazy(() => import('./Providers')) },
  ],
  firstRun: [{ component: lazy(() => import('./FirstRun')) }],
} satisfies Slots

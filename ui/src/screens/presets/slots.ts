import { Layers } from 'lucide-react'
import { lazy } from 'react'
import type { Slots } from '@/slots'
import { t } from './messages'

export default {
  settingsPages: [{ id: 'presets', order: 25, title: () => t.title, icon: Layers, component: lazy(() => import('./Presets')) }],
} satisfies Slots

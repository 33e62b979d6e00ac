import { SlidersHorizontal } from 'lucide-react'
import type { Slots } from '@/slots'
import GeneralPage from './GeneralPage'
import { t } from './messages'

export default {
  settingsPages: [{ id: 'general', title: () => t.general, icon: SlidersHorizontal, order: 0, component: GeneralPage }],
} satisfies Slots

import { ShieldCheck } from 'lucide-react'
import type { Slots } from '@/slots'
import { ApprovalFace } from './ApprovalFace'
import { GrantsPage } from './GrantsPage'
import { t } from './messages'

export default {
  askFaces: { approval: ApprovalFace },
  settingsPages: [{ id: 'approvals', title: () => t.page, icon: ShieldCheck, order: 45, component: GrantsPage }],
} satisfies Slots

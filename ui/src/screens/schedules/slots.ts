import type { Slots } from '@/slots'
import { ScheduleFace, Schedules } from './Schedules'

export default { composerFooter: [{ component: Schedules }], toolFaces: { 'schedule_*': ScheduleFace } } satisfies Slots

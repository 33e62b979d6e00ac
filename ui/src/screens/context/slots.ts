import type { Slots } from '@/slots'
import { CompactingStrip, CompactionMark } from './Compaction'
import { Meter } from './Meter'
import { SkillFace } from './SkillFace'

export default {
  composerFooter: [{ order: 90, component: Meter }],
  composerStrips: [{ order: 10, component: CompactingStrip }],
  eventFaces: { 'compaction/end': CompactionMark },
  toolFaces: { skill: SkillFace },
} satisfies Slots

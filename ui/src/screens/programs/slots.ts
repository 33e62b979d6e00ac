import type { Slots } from '@/slots'
import { ProgramFace } from './ProgramFace'
import { WorkflowFace } from './WorkflowFace'

export default { toolFaces: { run_code: ProgramFace, workflow: WorkflowFace } } satisfies Slots

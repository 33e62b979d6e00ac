import type { SessionId, WorkflowStep } from '@/protocol'

export interface Child {
  number: number
  label: string
  session?: SessionId
  state: 'queued' | 'running' | 'done' | 'failed' | 'stopped'
  error?: string
}

export interface Phase {
  /** Empty for children that were started outside any phase. */
  title: string
  children: Child[]
}

/** A child that had not ended when its workflow did was stopped. */
export function phasesOf(steps: WorkflowStep[], hasEnded: boolean): Phase[] {
  const phases = new Map<string, Child[]>()
  const children = new Map<number, Child>()
  const phase = (title: string): Child[] => {
    const found = phases.get(title) ?? []
    phases.set(title, found)
    return found
  }
  for (const step of steps) {
    if (step.kind === 'phase') {
      phase(step.title)
    } else if (step.kind === 'childQueued') {
      const child: Child = { number: step.child, label: step.label, state: hasEnded ? 'stopped' : 'queued' }
      children.set(step.child, child)
      phase(step.phase ?? '').push(child)
    } else {
      const change: Partial<Child> =
        step.kind === 'childStarted'
          ? { session: step.session, state: hasEnded ? 'stopped' : 'running' }
          : { error: step.error ?? undefined, state: step.error === null ? 'done' : 'failed' }
      Object.assign(children.get(step.child) ?? {}, change)
    }
  }
  return [...phases].map(([title, members]) => ({ title, children: members }))
}

// Scripts that run once: `run_code`'s programs and workflows.

import { hasOpenRequests, host, notify, request, show, toolsOf } from './bridge.ts'
import { log } from './globals.ts'
import { hasTimeouts } from './timers.ts'

type Stage = (previous: unknown, item: unknown, index: number) => unknown

const LONGEST_SLEEP = 600_000
const MOST_ITEMS = 4096

let watch: ((nextTimer: number | undefined) => void) | undefined

/** Called whenever the script has nothing to compute. */
export function whenIdle(nextTimer: number | undefined): void {
  if (!hasOpenRequests()) watch?.(nextTimer)
}

/** A program may also be one function that nothing calls, or end in a list of promises. */
async function settle(last: unknown): Promise<string | undefined> {
  const value: unknown = await (typeof last === 'function' ? last() : last)
  return value === undefined ? undefined : show(Array.isArray(value) ? await Promise.all(value) : value)
}

function run(globals: object): Promise<string | undefined> {
  Object.assign(globalThis, globals)
  const body = (0, eval)(host('javascript', '<input>')) as (receiver: (last: unknown) => void) => Promise<unknown>
  return new Promise((resolve, reject) => {
    let last: unknown
    let ending: { result: string | undefined } | undefined
    let slept = 0
    // With nothing returned, a script is over only once what it forgot to await is, as in Node.
    body(value => (last = value))
      .then(async value => (value === undefined ? (ending = { result: await settle(last) }) : resolve(show(value))))
      .catch(reject)
    watch = nextTimer => {
      if (nextTimer === 0) return
      slept += nextTimer ?? 0
      if (ending && !hasTimeouts()) resolve(ending.result)
      else if (nextTimer === undefined) reject('The script waits for a promise that nothing will settle.')
      else if (slept > LONGEST_SLEEP) reject('The script would wait on timers for more than 10 minutes in all.')
    }
  })
}

export function program(): Promise<string | undefined> {
  return run({ tools: toolsOf(0) })
}

function checkList(list: unknown, usage: string): void {
  if (!Array.isArray(list)) throw new TypeError(`${usage} takes an array`)
  if (list.length > MOST_ITEMS) throw new RangeError(`${usage} takes at most ${MOST_ITEMS} items`)
}

export function workflow(args: unknown): Promise<string | undefined> {
  let phase: string | undefined
  return run({
    args,
    log,
    phase(title: unknown): void {
      phase = String(title)
      notify('phase', phase)
    },
    agent: (prompt: string, options: object = {}): Promise<unknown> => request('agent', { phase, ...options, prompt }),
    parallel(thunks: unknown[]): Promise<unknown[]> {
      checkList(thunks, 'parallel(thunks)')
      return Promise.all(thunks.map(async thunk => (typeof thunk === 'function' ? thunk() : thunk)))
    },
    pipeline(items: unknown[], ...stages: Stage[]): Promise<unknown[]> {
      checkList(items, 'pipeline(items, ...stages)')
      if (!stages.every(stage => typeof stage === 'function')) throw new TypeError('the stages of a pipeline are functions')
      const pass = async (item: unknown, index: number): Promise<unknown> => {
        let value = item
        for (const stage of stages) {
          value = await stage(value, item, index)
          // A failed child gives null, and there is nothing for the next stage to work on.
          if (value === null) break
        }
        return value
      }
      return Promise.all(items.map(pass))
    },
  })
}

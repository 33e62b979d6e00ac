import { explain, notify } from './bridge.ts'

interface Timer {
  due: number
  every: number | undefined
  run(): unknown
}

type Callback = (...args: unknown[]) => unknown

const LONGEST_DELAY = 2 ** 31 - 1
const timers = new Map<number, Timer>()
const now = performance.now.bind(performance)
let lastId = 0

function add(callback: Callback, milliseconds: unknown, args: unknown[], repeats: boolean): number {
  if (typeof callback !== 'function') throw new TypeError('a timer needs a function')
  const delay = Math.min(Math.max(Number(milliseconds) || 0, 1), LONGEST_DELAY)
  timers.set(++lastId, { due: now() + delay, every: repeats ? delay : undefined, run: () => callback(...args) })
  return lastId
}

export const timerFunctions = {
  setTimeout: (callback: Callback, delay?: number, ...args: unknown[]): number => add(callback, delay, args, false),
  setInterval: (callback: Callback, delay?: number, ...args: unknown[]): number => add(callback, delay, args, true),
  setImmediate: (callback: Callback, ...args: unknown[]): number => add(callback, 0, args, false),
  clearTimeout: (id: number): void => void timers.delete(id),
  clearInterval: (id: number): void => void timers.delete(id),
}

export function hasTimeouts(): boolean {
  return timers.values().some(timer => timer.every === undefined)
}

/** Runs the first timer if it is due, and gives the milliseconds until it is worth calling again. */
export function runNextTimer(): number | undefined {
  let first: [number, Timer] | undefined
  for (const entry of timers) if (!first || entry[1].due < first[1].due) first = entry
  if (!first) return undefined
  const [id, timer] = first
  const wait = Math.ceil(timer.due - now())
  if (wait > 0) return wait
  if (timer.every === undefined) timers.delete(id)
  else timer.due = now() + timer.every
  try {
    timer.run()
  } catch (error) {
    notify('log', `Uncaught in a timer: ${explain(error)}`)
  }
  return 0
}

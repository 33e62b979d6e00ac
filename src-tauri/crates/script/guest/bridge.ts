// Messages between the script and its owner. Nothing in the guest is trusted: the owner checks every request.

interface Boot {
  host(operation: string, text: string): string
  step?(inputs: string): string
  rejected?(promise: object, ...reason: unknown[]): void
}

export const boot = (globalThis as unknown as { weft: Boot }).weft
export const host = boot.host
const { parse, stringify } = JSON

export interface Input {
  id: number
  entry?: string
  args?: never
  value?: unknown
  error?: string
}

export class ToolCallError extends Error {
  override name = 'ToolCallError'
}

const waiting = new Map<number, (input: Input) => void>()
let lastId = 0

/** Turns what JSON would drop or refuse into something that it can carry. */
export function plain(_key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed()
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value)
  if (typeof value !== 'object') return value
  if (value instanceof Map) return Object.fromEntries(value)
  if (value instanceof Set) return [...value]
  if (value instanceof Error || value instanceof RegExp) return String(value)
  if (value instanceof Promise) return '[a Promise: await it]'
  return value
}

function emit(id: number, operation: string, value: unknown): void {
  host('emit', stringify([id, operation, value], plain))
}

export function notify(operation: string, value: unknown): void {
  emit(0, operation, value)
}

/** `failure` is made by the caller, while the script's own line is still on the stack. */
export function request<T>(operation: string, value: unknown, failure: Error = new Error()): Promise<T> {
  return new Promise((resolve, reject) => {
    emit(++lastId, operation, value)
    waiting.set(lastId, input => {
      if (input.error === undefined) resolve(input.value as T)
      else reject(Object.assign(failure, { message: input.error }))
    })
  })
}

export function hasOpenRequests(): boolean {
  return waiting.size > 0
}

/** An object on which every name is a method. */
export function remote(call: (name: string, args: unknown[]) => Promise<unknown>): object {
  // Without the exception, `await` and `JSON.stringify` would make calls of their own.
  const isMethod = (name: string | symbol): name is string => typeof name === 'string' && name !== 'then' && name !== 'toJSON'
  return new Proxy({}, { get: (_, name) => (isMethod(name) ? (...args: unknown[]) => call(name, args) : undefined) })
}

export function toolsOf(call: number): object {
  return remote((name, [args = {}]) => request('tool', { call, name, args }, new ToolCallError()))
}

export function explain(error: unknown): string {
  return error instanceof Error ? String(error) + host('locate', error.stack ?? '') : show(error)
}

export function show(value: unknown): string {
  if (value instanceof Error) return explain(value)
  if (typeof value !== 'object' || value instanceof RegExp) return String(value)
  const ancestors: unknown[] = []
  return stringify(value, function (this: unknown, key: string, inner: unknown) {
    const shown = plain(key, inner)
    if (typeof shown !== 'object' || shown === null) return shown
    while (ancestors.length > 0 && ancestors.at(-1) !== this) ancestors.pop()
    if (ancestors.includes(inner)) return '[circular]'
    ancestors.push(inner, shown)
    return shown
  })
}

export function receive(inputs: string, entries: Record<string, (args: never) => unknown>): void {
  for (const input of parse(inputs) as Input[]) {
    const entry = input.entry === undefined ? undefined : entries[input.entry]
    if (entry) {
      void answer(input.id, () => entry(input.args as never))
    } else {
      waiting.get(input.id)?.(input)
      waiting.delete(input.id)
    }
  }
}

async function answer(id: number, work: () => unknown): Promise<void> {
  try {
    emit(id, 'return', await work())
  } catch (error) {
    emit(id, 'throw', explain(error))
  }
}

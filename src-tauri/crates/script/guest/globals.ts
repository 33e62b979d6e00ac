// The small globals that programs reach for and QuickJS lacks.

import { ToolCallError, host, notify, show } from './bridge.ts'
import { timerFunctions } from './timers.ts'
import { URL, URLSearchParams } from './url.ts'

export function log(...values: unknown[]): void {
  notify('log', values.map(show).join(' '))
}

const console = {
  ...Object.fromEntries(['log', 'info', 'warn', 'error', 'debug', 'trace', 'group', 'groupEnd'].map(name => [name, log])),
  dir: (value: unknown): void => log(value),
  table: (value: unknown): void => log(value),
  assert: (holds: unknown, ...values: unknown[]): void => (holds ? undefined : log('Assertion failed', ...values)),
}

class TextEncoder {
  readonly encoding = 'utf-8'

  encode(text = ''): Uint8Array {
    return Uint8Array.from(unescape(encodeURIComponent(String(text).toWellFormed())), byte => byte.charCodeAt(0))
  }
}

class TextDecoder {
  readonly encoding = 'utf-8'

  constructor(encoding = 'utf-8') {
    if (!/^utf-?8$/i.test(encoding)) throw new RangeError('only UTF-8 can be decoded')
  }

  decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0)): string {
    const bytes = ArrayBuffer.isView(input)
      ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
      : new Uint8Array(input)
    return host('utf8', JSON.stringify([...bytes]))
  }
}

function clone(value: unknown, copies: Map<unknown, unknown>): unknown {
  if (typeof value === 'function' || typeof value === 'symbol') throw new DOMException('cannot be cloned', 'DataCloneError')
  if (typeof value !== 'object' || value === null) return value
  if (copies.has(value)) return copies.get(value)
  if (value instanceof Date) return new Date(value)
  if (value instanceof RegExp) return new RegExp(value)
  if (value instanceof Error) return Object.assign(new Error(value.message), { name: value.name })
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return (value as Uint8Array).slice()
  const copy = value instanceof Map ? new Map() : value instanceof Set ? new Set() : Array.isArray(value) ? [] : {}
  copies.set(value, copy)
  if (copy instanceof Map) for (const [key, item] of value as typeof copy) copy.set(clone(key, copies), clone(item, copies))
  else if (copy instanceof Set) for (const item of value as typeof copy) copy.add(clone(item, copies))
  else for (const [key, item] of Object.entries(value)) Reflect.set(copy, key, clone(item, copies))
  return copy
}

const { fromHex } = Uint8Array as unknown as { fromHex(text: string): Uint8Array }

const crypto = {
  randomUUID: (): string => host('uuid', ''),
  getRandomValues<T extends ArrayBufferView>(view: T): T {
    const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength)
    for (let at = 0; at < bytes.length; at += 16) bytes.set(fromHex(host('random', '')).subarray(0, bytes.length - at), at)
    return view
  },
}

// Every guest starts from one image, so the engine's own generator would give each the same numbers.
// This is sfc32, seeded on first use.
let state: [number, number, number, number] | undefined
Math.random = (): number => {
  const [a, b, c, counter] = state ?? (crypto.getRandomValues(new Int32Array(4)) as unknown as NonNullable<typeof state>)
  const next = (a + b + counter) | 0
  state = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + next) | 0, (counter + 1) | 0]
  return (next >>> 0) / 2 ** 32
}

function absent(name: string): () => never {
  return () => {
    throw new ReferenceError(
      `${name} does not exist here: this is not Node or a browser, and only tools reach files and the network`,
    )
  }
}

Object.assign(globalThis, timerFunctions, {
  console,
  crypto,
  TextDecoder,
  TextEncoder,
  ToolCallError,
  URL,
  URLSearchParams,
  structuredClone: (value: unknown): unknown => clone(value, new Map()),
  fetch: absent('fetch'),
  require: absent('require'),
})

// URL and URLSearchParams. The parsing itself is the host's.

import { host } from './bridge.ts'

type Pair = [string, string]

function decode(text: string): string {
  const spaced = text.replaceAll('+', ' ')
  try {
    return decodeURIComponent(spaced)
  } catch {
    return spaced
  }
}

function encode(text: string): string {
  const escaped = encodeURIComponent(text).replace(/[!'()~]/g, mark => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
  return escaped.replaceAll('%20', '+')
}

function pairsOf(query: string): Pair[] {
  const fields = query.replace(/^\?/, '').split('&').filter(Boolean)
  return fields.map(field => field.split('=')).map(([name = '', ...value]) => [decode(name), decode(value.join('='))])
}

export class URLSearchParams {
  #pairs: Pair[]
  #changed: ((query: string) => void) | undefined

  constructor(init: string | Iterable<Pair> | Record<string, string> = '', changed?: (query: string) => void) {
    const pairs = typeof init === 'string' ? pairsOf(init) : Symbol.iterator in init ? [...init] : Object.entries(init)
    this.#pairs = pairs.map(([name, value]) => [String(name), String(value)])
    this.#changed = changed
  }

  #replace(pairs: Pair[]): void {
    this.#pairs = pairs
    this.#changed?.(this.toString())
  }

  get size(): number {
    return this.#pairs.length
  }

  getAll(name: string): string[] {
    return this.#pairs.filter(([key]) => key === name).map(([, value]) => value)
  }

  get(name: string): string | null {
    return this.getAll(name)[0] ?? null
  }

  has(name: string): boolean {
    return this.get(name) !== null
  }

  append(name: string, value: unknown): void {
    this.#replace([...this.#pairs, [name, String(value)]])
  }

  delete(name: string): void {
    this.#replace(this.#pairs.filter(([key]) => key !== name))
  }

  set(name: string, value: unknown): void {
    const at = this.#pairs.findIndex(([key]) => key === name)
    this.#replace(this.#pairs.filter(([key]) => key !== name).toSpliced(at < 0 ? Infinity : at, 0, [name, String(value)]))
  }

  sort(): void {
    this.#replace(this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0)))
  }

  forEach(visit: (value: string, name: string) => void): void {
    for (const [name, value] of this.#pairs) visit(value, name)
  }

  keys(): Iterator<string> {
    return this.#pairs.values().map(([name]) => name)
  }

  values(): Iterator<string> {
    return this.#pairs.values().map(([, value]) => value)
  }

  entries(): Iterator<Pair> {
    return this.#pairs.values()
  }

  [Symbol.iterator](): Iterator<Pair> {
    return this.entries()
  }

  toString(): string {
    return this.#pairs.map(pair => pair.map(encode).join('=')).join('&')
  }
}

export class URL {
  protocol = ''
  username = ''
  password = ''
  hostname = ''
  port = ''
  pathname = ''
  search = ''
  hash = ''
  #hasAuthority: boolean

  constructor(input: string | URL, base?: string | URL) {
    try {
      const { hasAuthority, ...parts } = JSON.parse(host('url', JSON.stringify([String(input), base && String(base)])))
      this.#hasAuthority = hasAuthority
      Object.assign(this, parts)
    } catch (cause) {
      throw new TypeError(String(cause), { cause })
    }
  }

  static canParse(input: string, base?: string): boolean {
    try {
      return Boolean(new URL(input, base))
    } catch {
      return false
    }
  }

  get host(): string {
    return this.port ? `${this.hostname}:${this.port}` : this.hostname
  }

  get origin(): string {
    return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : 'null'
  }

  get searchParams(): URLSearchParams {
    return new URLSearchParams(this.search, query => (this.search = query && `?${query}`))
  }

  get href(): string {
    const marked = (mark: string, part: string): string => (part === '' || part.startsWith(mark) ? part : mark + part)
    const user = this.username || this.password ? `${this.username}${marked(':', this.password)}@` : ''
    const path = this.#hasAuthority ? `//${user}${this.host}${marked('/', this.pathname)}` : this.pathname
    return this.protocol + path + marked('?', this.search) + marked('#', this.hash)
  }

  toString(): string {
    return this.href
  }

  toJSON(): string {
    return this.href
  }
}

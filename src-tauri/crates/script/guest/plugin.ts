// The `ctx` that a plugin is applied to. Functions stay here, under keys; the host registers stand-ins that call them.

import type { Context } from '../plugin.d.ts'
import { explain, host, notify, remote, request, toolsOf } from './bridge.ts'
import { log } from './globals.ts'
import { timerFunctions } from './timers.ts'

type Handler = (...args: never[]) => unknown
type Dispose = () => void

interface Exports {
  apply?(ctx: Context, config: unknown): unknown
  default?: Exports | Exports['apply']
  inject?: unknown
  provides?: unknown
  provide?: unknown
  capabilities?: unknown
}

interface Reply {
  status: number
  url: string
  headers: Record<string, string>
  body: string
}

const handlers = new Map<string, Handler>()
const cleanups = new Set<() => unknown>()
/** The host's answers to what `apply` registers; a refusal fails the plugin. */
let settingUp: Promise<unknown>[] | undefined
let lastKey = 0

function needs(value: unknown, type: 'function' | 'string', what: string): void {
  if (typeof value !== type) throw new TypeError(`${what} must be a ${type}`)
}

function register(kind: string, name: string, details: object, handler?: Handler): Dispose {
  const key = `${kind} ${name}`
  if (handler) {
    if (handlers.has(key)) throw new Error(`the ${key} is registered twice`)
    handlers.set(key, handler)
  }
  const accepted = request('register', { ...details, kind, name, key }).then(() => undefined, explain)
  if (settingUp) settingUp.push(accepted)
  else void accepted.then(refusal => refusal && log(refusal))
  return () => {
    handlers.delete(key)
    notify('unregister', key)
  }
}

function effect(setUp: () => unknown): Dispose {
  const result = setUp()
  const cleanup = async (): Promise<void> => {
    const undo = await result
    if (cleanups.delete(cleanup) && typeof undo === 'function') await undo()
  }
  cleanups.add(cleanup)
  return () => void cleanup()
}

async function fetch(url: unknown, init: { method?: string; headers?: object; body?: unknown } = {}): Promise<object> {
  const { method = 'GET', headers = {}, body } = init
  const reply = await request<Reply>('fetch', {
    url: String(url),
    method,
    headers,
    body: body === undefined ? null : String(body),
  })
  return {
    status: reply.status,
    ok: reply.status >= 200 && reply.status < 300,
    url: reply.url,
    headers: { get: (name: string): string | null => reply.headers[name.toLowerCase()] ?? null },
    text: async (): Promise<string> => reply.body,
    json: async (): Promise<unknown> => JSON.parse(reply.body),
  }
}

function service(name: string): object {
  return remote((method, args) => request('service', { name, method, args }))
}

const ctx: Context = {
  effect,
  get: service as Context['get'],
  provide(name, methods) {
    needs(name, 'string', "a service's name")
    const all = methods as Record<string, unknown>
    const own = [...Object.keys(all), ...Object.getOwnPropertyNames(Object.getPrototypeOf(all) ?? {})]
    const names = own.filter(key => typeof all[key] === 'function' && !(key in Object.prototype))
    const signatures = names.map(key => key + (/\([^)]*\)/.exec(String(all[key]))?.[0].replace(/\s+(?=[,)])/g, '') ?? '(…)'))
    register('service', name, { methods: signatures }, (method: string, args: unknown[]) => {
      if (!names.includes(method)) throw new TypeError(`the service ${name} has no method ${method}, only ${names.join(', ')}`)
      return Reflect.apply(all[method] as Handler, all, args)
    })
  },
  on(event: string, listener: Handler) {
    needs(listener, 'function', 'a listener')
    return register('listener', `${event} ${++lastKey}`, { event }, listener)
  },
  emit: (event, payload) => notify('event', { event: String(event), payload }),
  setTimeout: (run, delay) => timerFunctions.clearTimeout.bind(null, timerFunctions.setTimeout(run, delay)),
  setInterval: (run, delay) => timerFunctions.clearInterval.bind(null, timerFunctions.setInterval(run, delay)),
  tools: {
    register(tool) {
      needs(tool.name, 'string', "a tool's name")
      needs(tool.execute, 'function', "a tool's execute")
      const { description, parameters, returns, readOnly } = tool
      return register(
        'tool',
        tool.name,
        { description, parameters, returns, readOnly },
        async (args: never, call: number, session: never) => {
          const value = await tool.execute(args, { session, tools: toolsOf(call) as never })
          return { value, card: tool.card?.(value, args) }
        },
      )
    },
    guard(guard) {
      needs(guard, 'function', 'a guard')
      return register('guard', String(++lastKey), {}, guard)
    },
  },
  prompt: { section: (name, text) => register('section', name, { text }) },
  commands: {
    register({ name, description, hint, run }) {
      needs(run, 'function', "a command's run")
      return register('command', name, { description, hint }, run)
    },
  },
  storage: {
    get: async key => (await request('storage', { action: 'get', key })) as never,
    set: (key, value) => request('storage', { action: 'set', key, value }),
    delete: key => request('storage', { action: 'set', key, value: null }),
    keys: () => request('storage', { action: 'keys' }),
  },
  http: { fetch: fetch as Context['http']['fetch'] },
  ui: {
    panel(title, blocks) {
      const show = (shown: unknown): Dispose => register('panel', title, { blocks: shown })
      return { dispose: show(blocks), update: shown => void show(shown) }
    },
    action(name, run) {
      needs(run, 'function', 'an action')
      return register('action', name, {}, run)
    },
  },
}

async function load(path: string): Promise<Exports & Required<Pick<Exports, 'apply'>>> {
  const all = (await import(path)) as Exports
  const plugin = typeof all.default === 'function' ? { ...all, apply: all.default } : { ...all.default, ...all }
  const { apply } = plugin
  if (typeof apply !== 'function') throw `${path} is not a plugin: it must \`export function apply(ctx)\`.`
  return { ...plugin, apply }
}

function namesIn(list: unknown): string[] {
  return [list ?? []].flat().map(String)
}

export const pluginEntries = {
  check: (path: string): void => void host('javascript', path),

  async describe(path: string): Promise<object> {
    const plugin = await load(path)
    return {
      inject: namesIn(plugin.inject),
      provides: namesIn(plugin.provides ?? plugin.provide),
      capabilities: namesIn(plugin.capabilities),
    }
  },

  async apply({ path, config, services }: { path: string; config: unknown; services: string[] }): Promise<void> {
    const answers: Promise<unknown>[] = []
    settingUp = answers
    Object.assign(globalThis, { fetch })
    const injected = Object.fromEntries(services.map(name => [name, service(name)]))
    const undo = await (await load(path)).apply({ ...injected, ...ctx }, config)
    effect(() => undo)
    settingUp = undefined
    const refusal = (await Promise.all(answers)).find(Boolean)
    if (refusal) throw refusal
  },

  call({ key, args }: { key: string; args: never[] }): unknown {
    const handler = handlers.get(key)
    if (!handler) throw `The plugin no longer has the ${key}.`
    return handler(...args)
  },

  async dispose(): Promise<void> {
    for (const cleanup of [...cleanups].reverse()) await Promise.try(cleanup).catch(log)
  },
}

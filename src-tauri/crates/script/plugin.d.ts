// The interface of a Weft plugin. A plugin is a module that exports:
//   apply(ctx: Context, config)   sets it up, and may be async; all that it registers is undone when it stops
//   inject?: string[]             other plugins' services; it waits for them, and starts afresh when one is replaced
//   provides?: string[]           the services that apply provides
//   capabilities?: Capability[]   what the user must allow; a plugin that only computes needs none

/** `tool:read` calls that tool. `http:example.com` reaches that host; add the port if it is not 80 or 443. */
export type Capability = `tool:${string}` | `http:${string}` | 'storage' | 'watch' | 'guard'
export type Dispose = () => void
export type Awaitable<T> = T | Promise<T>

export interface Context {
  tools: Tools
  prompt: Prompt
  commands: Commands
  storage: Storage
  http: Http
  ui: Ui
  /** Runs `setUp` now, and the function that it returns when the plugin stops. */
  effect(setUp: () => Awaitable<(() => unknown) | void>): Dispose
  /** Listens for one of Weft's events, which needs `watch`, or for another plugin's. */
  on<Name extends keyof Events>(event: Name, listener: (payload: Events[Name]) => unknown): Dispose
  on<Payload>(event: string, listener: (payload: Payload) => unknown): Dispose
  /** Tells the plugins of this scope and those around it. */
  emit(event: string, payload?: unknown): void
  /** Offers an object's methods under a name that `provides` lists. Arguments and results travel as JSON. */
  provide(name: string, service: object): void
  /** A service that `inject` lists, also found at `ctx[name]`. Every method returns a promise. */
  get<Service>(name: string): Service
  setTimeout(run: () => unknown, milliseconds: number): Dispose
  setInterval(run: () => unknown, milliseconds: number): Dispose
}

export interface Session {
  id: string
  workspace: string
}

export interface Tools {
  /** Offered from the next request. A built-in tool's name is refused. */
  register<Args, Value>(tool: Tool<Args, Value>): Dispose
  /** Needs `guard`. Asked before every call; returning a reason, or throwing, refuses it. */
  guard(check: (call: ToolCall) => Awaitable<string | void>): Dispose
}

export interface Tool<Args, Value> {
  name: string
  description: string
  /** JSON Schemas. Arguments, and the result if `returns` is given, are checked against them. */
  parameters?: object
  returns?: object
  /** It changes nothing, so it may run beside other calls. */
  readOnly?: boolean
  /** `call.tools.read({ file_path })` needs `tool:read`, and obeys the session's sandbox and approvals. */
  execute(
    args: Args,
    call: { session: Session; tools: Record<string, <Result>(args: object) => Promise<Result>> },
  ): Awaitable<Value>
  /** What the window shows in place of the result's text. */
  card?(value: Value, args: Args): Block[]
}

export interface ToolCall {
  session: Session
  tool: string
  args: Record<string, unknown>
}

export interface Events {
  'session/opened': { session: Session }
  'tool/result': ToolCall & { isError: boolean; text: string; milliseconds: number }
  'turn/end': { session: Session; turn: number; reason: 'completed' | 'stopped' | 'interrupted' | 'failed' }
}

export interface Prompt {
  /** Adds lasting text to the system prompt. */
  section(name: string, text: string): Dispose
}

/** Text is shown to the user alone. A `prompt` is sent to the model as the user's message. */
export type Reply = string | { text?: string; prompt?: string } | void

export interface Commands {
  /** `/name input` in the composer. */
  register(command: {
    name: string
    description: string
    hint?: string
    run(input: string, session: Session): Awaitable<Reply>
  }): Dispose
}

/** Needs `storage`. JSON values, 8 MB in all; a missing key gives null. */
export interface Storage {
  get<Value>(key: string): Promise<Value | null>
  set(key: string, value: unknown): Promise<void>
  delete(key: string): Promise<void>
  keys(): Promise<string[]>
}

export interface Http {
  /** Needs `http:<host>`, also for each redirect. The global `fetch` is the same function. */
  fetch(url: string, init?: { method?: string; headers?: Record<string, string>; body?: string }): Promise<HttpResponse>
}

export interface HttpResponse {
  ok: boolean
  status: number
  url: string
  headers: { get(name: string): string | null }
  text(): Promise<string>
  json<Value>(): Promise<Value>
}

export interface Ui {
  /** A panel beside the chat. */
  panel(title: string, blocks: Block[]): { update(blocks: Block[]): void; dispose: Dispose }
  /** Answers the buttons that name this action. */
  action<Value>(name: string, run: (value: Value, session: Session) => Awaitable<Reply>): Dispose
}

export type Block =
  | { kind: 'markdown'; text: string }
  | { kind: 'table'; columns: string[]; rows: (string | number | boolean | null)[][] }
  | { kind: 'buttons'; buttons: { label: string; action: string; value?: unknown }[] }

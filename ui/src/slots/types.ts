import type { LucideIcon } from 'lucide-react'
import type { ComponentType } from 'react'
import type { EventOf, EventType, Reveal } from '@/client'
import type { Answer, Ask, Card, Choices, Millis, PendingAsk, Seq, SessionSummary, ToolResult } from '@/protocol'

export interface SessionProps {
  session: SessionSummary
}

/** A tool call as the chat knows it so far. */
export interface CallView {
  id: string
  name: string
  /** Of its `tool/call`; until that is logged, of the message that made the call. */
  seq: Seq
  /** The model wrote these, so any may be missing or of the wrong type: read them with `textArgument`. */
  args: Record<string, unknown>
  /** `waiting` is for the user's answer. */
  status: 'pending' | 'running' | 'waiting' | 'done' | 'failed'
  /** The result's text or, until there is one, what the call has printed. */
  text: string
  result?: ToolResult
  started?: Millis
  ended?: Millis
  /** What the call asked the user, and the answer once given. */
  asked?: { id: string; ask: Ask; answer?: Answer }
  /** The calls that a program made. */
  children: CallView[]
}

export interface ToolFaceProps extends SessionProps {
  call: CallView
}

export interface CardFaceProps<Kind extends Card['kind']> {
  card: Extract<Card, { kind: Kind }>
}

export interface AskFaceProps<Kind extends Ask['kind']> extends SessionProps {
  ask: Extract<Ask, { kind: Kind }>
  /** `pending.session` is a subagent's when it is not `session.id`. */
  pending: PendingAsk
  answer: (answer: Answer) => void
}

export interface EventFaceProps<Type extends EventType> extends SessionProps {
  event: EventOf<Type>
}

export interface TurnProps extends SessionProps {
  turn: number
  /** Of its `turn/start` and `turn/end`. */
  firstSeq: Seq
  lastSeq: Seq
}

export interface MessageProps extends SessionProps {
  turn: number
  event: EventOf<'user/message'>
}

export interface ComposerToolProps {
  choices: Choices
  onChoose: (changed: Choices) => void
}

/** `component` may be `lazy(() => import(...))`, and should be if it is heavy. A lower `order` comes first; the default is 50. */
interface Part<Props> {
  order?: number
  component: ComponentType<Props>
}

interface Named<Props> extends Part<Props> {
  id: string
  title: () => string
  icon: LucideIcon
  /** Such as `Mod+Shift+F`. Every named part is in the palette. */
  shortcut?: string
}

export interface PaletteCommand {
  id: string
  title: () => string
  icon: LucideIcon
  shortcut?: string
  /** Offered only when this holds; `session` is the one on screen. */
  when?: (session: SessionSummary | undefined) => boolean
  run: (session: SessionSummary | undefined) => void | Promise<unknown>
}

/** What a folder under `screens/` adds to the window, as the default export of its `slots.ts` or `slots.tsx`. */
export interface Slots {
  /** Each renders a `Page`. */
  settingsPages?: Named<{ item?: string }>[]
  /** Listed at the top of the sidebar; each renders a `Page`, or a `.bar` above content that fills the rest. */
  screens?: Named<{ item?: string }>[]
  /** Takes the place of the new-session screen while no model is set up. */
  firstRun?: Part<object>[]
  /** Under the new session's composer: an offer or a warning, or nothing. */
  newSessionNotes?: Part<{ workspace: string | null }>[]
  /** Beside the chat; each fills a flex column. */
  sessionTabs?: Named<SessionProps & { reveal?: Reveal }>[]
  /** On the right, under a title bar; each fills a flex column. Its button is in the header unless `useVisible` says no. */
  sidePanels?: (Named<SessionProps & { item?: string }> & { useVisible?: (session: SessionSummary) => boolean })[]
  /** Small buttons and badges in the header. */
  sessionHeader?: Part<SessionProps>[]
  /** `MenuItem`s in a session's menu, in the header and the sidebar. */
  sessionMenu?: Part<SessionProps>[]
  /** Small buttons under a finished turn. */
  turnActions?: Part<TurnProps>[]
  /** Small `IconButton`s under a message that the user wrote. */
  messageActions?: Part<MessageProps>[]
  /** Small `IconButton`s at the end of a call's line. */
  callActions?: Part<ToolFaceProps>[]
  /** Above the composer: each renders a `.card`, or nothing. */
  composerStrips?: Part<SessionProps>[]
  /** Small ghost buttons inside the composer, after its pickers; also before a session exists. */
  composerTools?: Part<ComposerToolProps>[]
  /** Small ghost buttons in the line under the composer. */
  composerFooter?: Part<SessionProps>[]
  /** By tool name, or by a prefix such as `mcp__*`. Each renders a `ToolCard`. */
  toolFaces?: Record<string, ComponentType<ToolFaceProps>>
  /** For a result's card where its tool has no face, and for an approval's preview. */
  cardFaces?: { [Kind in Card['kind']]?: ComponentType<CardFaceProps<Kind>> }
  /** Above the composer while the ask waits. Each renders an `AskCard`. */
  askFaces?: { [Kind in Ask['kind']]?: ComponentType<AskFaceProps<Kind>> }
  /** A row of the chat, usually a `Disclosure`. An event with no face is not shown. */
  eventFaces?: { [Type in EventType]?: ComponentType<EventFaceProps<Type>> }
  commands?: PaletteCommand[]
}

import { memo, type ReactNode } from 'react'
import type { LogEvent } from '@/protocol'
import { face, type SessionProps, ToolFace } from '@/slots'
import { Injected, Reasoning, Reply, UserMessage } from './MessageRows'
import type { Row } from './rows'
import { ComingRetry, PastRetry, TurnEnd } from './TurnRows'

interface ChatRowProps extends SessionProps {
  row: Row
  /** Set on the last row of its kind only, so that the others are not drawn again when a turn starts or ends. */
  now?: 'running' | 'idle'
}

export const ChatRow = memo(function ChatRow({ session, row, now }: ChatRowProps): ReactNode {
  switch (row.kind) {
    case 'user':
      return <UserMessage session={session} turn={row.turn} event={row.event} />
    case 'injected':
      return <Injected event={row.event} />
    case 'reasoning':
      return <Reasoning id={row.key} text={row.text} />
    case 'reply':
      return <Reply text={row.text} cutOff={row.cutOff} />
    case 'call':
      return <ToolFace session={session} call={row.call} />
    case 'retry':
      return now === 'running' ? <ComingRetry session={session} event={row.event} /> : <PastRetry event={row.event} />
    case 'end':
      return <TurnEnd session={session} row={row} resumable={now === 'idle' && !session.parent} />
    case 'event': {
      const Face = face<SessionProps & { event: LogEvent }>('eventFaces', row.event.type)
      return Face && <Face session={session} event={row.event} />
    }
  }
})

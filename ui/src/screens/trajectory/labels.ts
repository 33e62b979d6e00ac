import type { TraceRow } from '@/protocol'
import { sourceName } from '@/screens/chat/messages'
import { eventNames } from './messages'

/** A tool or a model keeps its own name; the log's names for events and sources are put in words. */
export function labelOf({ kind, label }: Pick<TraceRow, 'kind' | 'label'>): string {
  if (kind === 'context') return sourceName(label)
  if (kind === 'summary' && label === 'title') return eventNames['session/title'] ?? label
  if (kind !== 'other' && kind !== 'plugin' && kind !== 'compaction') return label
  return (Object.hasOwn(eventNames, label) && eventNames[label]) || sourceName(label)
}

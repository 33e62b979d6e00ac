import { MessageSquare } from 'lucide-react'
import { type ReactNode, useEffect, useMemo } from 'react'
import { useStore } from 'zustand'
import { type Reveal, useIsRunning } from '@/client'
import { Contained, EmptyState, ErrorState, LoadingState } from '@/design'
import { Dock } from '@/screens/composer/Dock'
import type { SessionProps } from '@/slots'
import { useFind } from './FindBar'
import { t } from './messages'
import { RowList } from './RowList'
import { Transcript } from './transcript'

function Conversation({ session, reveal }: SessionProps & { reveal?: Reveal }): ReactNode {
  const transcript = useMemo(() => new Transcript(session.id), [session.id])
  useEffect(() => transcript.follow(), [transcript])
  useEffect(() => () => useFind.setState({ opened: 0 }), [])
  const { loaded, error, rows, hasEarlier } = useStore(transcript.store)
  const running = useIsRunning(session.id)
  if (error) return <ErrorState title={t.notLoaded} error={error} onRetry={() => transcript.reload()} />
  if (!loaded) return <LoadingState />
  if (rows.length === 0 && !hasEarlier && !running)
    return <EmptyState icon={MessageSquare} title={t.emptyTitle} description={t.emptyDescription} />
  return <RowList session={session} transcript={transcript} reveal={reveal} />
}

export function Chat(props: SessionProps & { reveal?: Reveal }): ReactNode {
  return (
    <>
      <Contained>
        <Conversation {...props} />
      </Contained>
      <Dock session={props.session} />
    </>
  )
}

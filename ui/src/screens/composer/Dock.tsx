import type { ReactNode } from 'react'
import { openSession, useAction, useIsRunning, usePendingAsks } from '@/client'
import { Button, Contained, Notice } from '@/design'
import { words } from '@/i18n'
import type { Ask, PendingAsk } from '@/protocol'
import { type AskFaceProps, face, Parts, type SessionProps, slot } from '@/slots'
import { Composer, COMPOSER_ID } from './Composer'
import styles from './composer.module.css'
import { t } from './messages'
import { MissingFolder } from './MissingFolder'
import { sendDraft } from './outbox'
import { Queue } from './Queue'

function WaitingAsk({ session, pending }: SessionProps & { pending: PendingAsk }): ReactNode {
  const { id, ask } = pending.opened
  // The card goes, and takes the focus with it.
  const answer = useAction('asks.answer', { onSuccess: () => document.getElementById(COMPOSER_ID)?.focus() })
  const Face = face<AskFaceProps<Ask['kind']>>('askFaces', ask.kind)
  return (
    Face && (
      <Face
        session={session}
        pending={pending}
        ask={ask}
        answer={given => answer.isPending || answer.isSuccess || answer.mutate({ id, answer: given })}
      />
    )
  )
}

/** All that sits under the chat: what the agent asks, the strips, the queue and the composer. */
export function Dock({ session }: SessionProps): ReactNode {
  const { id, parent } = session
  const running = useIsRunning(id)
  const [ask, ...laterAsks] = usePendingAsks().filter(pending => pending.root === id || pending.session === id)
  const configure = useAction('session.configure')
  const stop = useAction('session.stop')
  const onStop = running ? (): void => stop.mutate({ session: id }) : undefined
  return (
    <div className={styles.dock}>
      <div className={styles.strips}>
        {ask ? (
          <Contained key={ask.opened.id} inline>
            <WaitingAsk session={session} pending={ask} />
            {laterAsks.length > 0 && <p className="small muted">{t.moreAsks(laterAsks.length)}</p>}
          </Contained>
        ) : (
          <Parts of={slot('composerStrips')} props={{ session }} />
        )}
        {!parent && <MissingFolder session={session} />}
        <Queue session={id} />
      </div>
      {parent ? (
        <Notice
          actions={
            <>
              {onStop && (
                <Button size="small" onClick={onStop}>
                  {words.stop}
                </Button>
              )}
              <Button size="small" onClick={() => openSession(parent)}>
                {t.toParent}
              </Button>
            </>
          }
        >
          {t.subagent}
        </Notice>
      ) : (
        <Composer
          draft={id}
          target={{ session: id }}
          workspace={session.workspace}
          choices={session.settings}
          onChoose={choices => configure.mutate({ session: id, choices })}
          onSend={delivery => void sendDraft(id, id, delivery)}
          onStop={onStop}
        />
      )}
      <div className={`row tight end ${styles.footer}`}>
        <Parts of={slot('composerFooter')} props={{ session }} />
      </div>
    </div>
  )
}

import { QueryClientProvider } from '@tanstack/react-query'
import { Tooltip } from 'radix-ui'
import type { ReactNode } from 'react'
import { useNavigation, usePreferences } from '@/client'
import { queryClient } from '@/client/queries'
import { Contained, Dialogs, Toaster } from '@/design'
import { NewSession } from '@/screens/session/NewSession'
import { SessionView } from '@/screens/session/SessionView'
import { slot } from '@/slots'
import styles from './shell.module.css'
import { Sidebar } from './Sidebar'

function Place(): ReactNode {
  const place = useNavigation(state => state.place)
  if (place.kind === 'session') {
    return (
      <Contained key={place.session}>
        <SessionView id={place.session} tab={place.tab} reveal={place.reveal} />
      </Contained>
    )
  }
  const page = place.kind === 'settings' ? slot('settingsPages').find(({ id }) => id === place.page) : undefined
  const part = place.kind === 'screen' ? slot('screens').find(({ id }) => id === place.screen) : page
  return (
    <Contained key={`${place.kind} ${part?.id}`}>
      {part && place.kind !== 'new' ? <part.component item={place.item} /> : <NewSession />}
    </Contained>
  )
}

export function App(): ReactNode {
  const language = usePreferences(preferences => preferences.language)
  return (
    <QueryClientProvider client={queryClient}>
      <Tooltip.Provider key={language} delayDuration={500} disableHoverableContent>
        <div className={styles.app}>
          <Contained>
            <Sidebar />
          </Contained>
          <main className="pane">
            <Place />
          </main>
        </div>
        <Dialogs />
        <Toaster />
      </Tooltip.Provider>
    </QueryClientProvider>
  )
}

import type { ReactNode } from 'react'
import { AddProvider } from './AddProvider'
import { t } from './messages'

export default function FirstRun(): ReactNode {
  return <AddProvider title={t.welcome} description={t.welcomeAbout} action={t.start} />
}

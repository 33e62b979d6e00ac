// First, so that the screens' styles come after the shared ones.
import '@/design'
import { createRoot } from 'react-dom/client'
import { App } from '@/shell/App'
import { watchForAttention } from '@/shell/attention'
import { connectToDesktop } from '@/shell/native'
import { installSlots, type Slots } from '@/slots'

installSlots(Object.values(import.meta.glob<Slots>('./screens/*/slots.{ts,tsx}', { eager: true, import: 'default' })))
connectToDesktop()
watchForAttention()
createRoot(document.getElementById('root') ?? document.body).render(<App />)

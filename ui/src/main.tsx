// First, so that the screens' styles come after the shared ones.
import { reportError } from '@/design'
import { flushSync } from 'react-dom'
import { createRoot } from 'react-dom/client'
import { loadBasics } from '@/client/basics'
import { App } from '@/shell/App'
import { watchForAttention } from '@/shell/attention'
import { connectToDesktop, setMenu } from '@/shell/native'
import { installSlots, type Slots } from '@/slots'

installSlots(Object.values(import.meta.glob<Slots>('./screens/*/slots.{ts,tsx}', { eager: true, import: 'default' })))
connectToDesktop()
watchForAttention()

// Drawing the first screen once, whole, is quicker than drawing it as each of these arrives.
void Promise.allSettled([loadBasics(), document.fonts.load('1em "Inter Variable"')]).then(() => {
  flushSync(() => createRoot(document.getElementById('root') ?? document.body).render(<App />))
  // Until then, building the menu would hold up the shell's thread, which has to show that frame.
  requestAnimationFrame(() => setTimeout(() => void setMenu().catch(reportError)))
})

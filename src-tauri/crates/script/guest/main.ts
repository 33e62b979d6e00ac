// The prelude's entry. It runs once in a process, and every script starts from an image of the result.

import { boot, explain, notify, receive } from './bridge.ts'
import { pluginEntries } from './plugin.ts'
import { program, whenIdle, workflow } from './program.ts'
import { runNextTimer } from './timers.ts'

const entries = { program, workflow, ...pluginEntries }
const unhandled = new Map<object, unknown>()

boot.rejected = (promise, ...reason) => {
  if (reason.length > 0) unhandled.set(promise, reason[0])
  else unhandled.delete(promise)
}

// With no inputs, the host says that every promise job has run, and asks how long the script can sleep.
boot.step = inputs => {
  if (inputs) {
    receive(inputs, entries)
    return ''
  }
  for (const reason of unhandled.values()) notify('log', `Unhandled rejection: ${explain(reason)}`)
  unhandled.clear()
  const nextTimer = runNextTimer()
  whenIdle(nextTimer)
  return String(nextTimer)
}

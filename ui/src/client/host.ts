import { Channel, invoke } from '@tauri-apps/api/core'
import type { Commands, Push } from '@/protocol'

export type CommandName = keyof Commands
export type Args<Name extends CommandName> = Commands[Name]['args']
export type Reply<Name extends CommandName> = Commands[Name]['reply']

const listeners = new Set<(push: Push) => void>()
let subscribed: Promise<void> | undefined

function deliver(pushes: Push[]): void {
  for (const push of pushes) {
    for (const listener of listeners) {
      try {
        listener(push)
      } catch (error) {
        // Thrown from here, one view's fault would stall the channel for all of them.
        globalThis.reportError(error)
      }
    }
  }
}

async function subscribe(): Promise<void> {
  try {
    await invoke('subscribe', { channel: new Channel(deliver) })
  } catch (error) {
    subscribed = undefined
    throw error
  }
}

/** Runs one of the host's commands. It rejects with a `CommandError`. */
export async function call<Name extends CommandName>(name: Name, args: Args<Name>): Promise<Reply<Name>> {
  // Subscribing first means that no change can fall between an answer and the pushes that follow it.
  await (subscribed ??= subscribe())
  return invoke('dispatch', { name, args: JSON.stringify(args, wellFormed) })
}

// Half of a surrogate pair, as a cut or a paste can leave, is not JSON that the host accepts.
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\uFFFD') : value
}

export function onPush(listener: (push: Push) => void): () => void {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

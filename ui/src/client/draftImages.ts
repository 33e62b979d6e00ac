import { create } from 'zustand'
import { reportError } from '@/design/toasts'
import type { Part } from '@/protocol'

/** Unsent images, by draft. They are too large for `localStorage`, so IndexedDB keeps them over a restart. */
export const useDraftImages = create<Record<string, Part[]>>(() => ({}))

const STORE = 'draft-images'

function answerOf<Answer>(request: IDBRequest<Answer>): Promise<Answer> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })
}

let database: Promise<IDBDatabase> | undefined

async function openStore(): Promise<IDBObjectStore> {
  if (!database) {
    const opening = indexedDB.open(STORE)
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: 'draft' })
    database = answerOf(opening)
  }
  return (await database).transaction(STORE, 'readwrite').objectStore(STORE)
}

async function save(draft: string, images: Part[]): Promise<void> {
  localStorage.setItem(STORE, 'used')
  const store = await openStore()
  await (images.length > 0 ? answerOf(store.put({ draft, images })) : answerOf(store.delete(draft)))
}

async function restore(): Promise<void> {
  const kept: { draft: string; images: Part[] }[] = await answerOf((await openStore()).getAll())
  useDraftImages.setState(newer => ({ ...Object.fromEntries(kept.map(({ draft, images }) => [draft, images])), ...newer }))
  if (Object.keys(useDraftImages.getState()).length === 0) localStorage.removeItem(STORE)
}

// Most launches have no image to restore, and so open no database.
if (localStorage.getItem(STORE)) restore().catch(reportError)

export function draftImages(draft: string): Part[] {
  return useDraftImages.getState()[draft] ?? []
}

export function setDraftImages(draft: string, images: Part[]): void {
  if (images.length === 0 && draftImages(draft).length === 0) return
  useDraftImages.setState({ [draft]: images })
  save(draft, images).catch(reportError)
}

import { call, setDraft, textOf } from '@/client'
import { draftImages, setDraftImages } from '@/client/draftImages'
import { useDrafts } from '@/client/drafts'
import { reportError } from '@/design'
import { formatBytes } from '@/i18n'
import type { Delivery, Part, SessionId } from '@/protocol'
import { t } from './messages'

export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']
const LARGEST_IMAGE = 20_000_000
const MOST_IMAGES = 20

function readImage(file: File): Promise<Part> {
  if (!IMAGE_TYPES.includes(file.type)) throw new Error(t.notAnImage(file.name))
  if (file.size > LARGEST_IMAGE) throw new Error(t.imageTooLarge(file.name, formatBytes(LARGEST_IMAGE)))
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve({ image: { mediaType: file.type, data: String(reader.result).split(',')[1] ?? '' } })
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(file)
  })
}

export async function attach(draft: string, files: File[]): Promise<void> {
  for (const file of files) {
    try {
      const image = await readImage(file)
      const held = draftImages(draft)
      if (held.length >= MOST_IMAGES) throw new Error(t.tooManyImages(MOST_IMAGES))
      setDraftImages(draft, [...held, image])
    } catch (error) {
      reportError(error)
    }
  }
}

/** Empties a draft into a session. If the host refuses the message, it comes back as that session's draft. */
export async function sendDraft(draft: string, session: SessionId, delivery: Delivery): Promise<void> {
  const text = (useDrafts.getState()[draft] ?? '').trim()
  const images = draftImages(draft)
  setDraft(draft, '')
  setDraftImages(draft, [])
  try {
    await call('session.send', { session, content: [...(text ? [{ text }] : []), ...images], delivery })
  } catch (error) {
    setDraft(session, [text, useDrafts.getState()[session]].filter(Boolean).join('\n\n'))
    setDraftImages(session, [...images, ...draftImages(session)])
    reportError(error)
  }
}

/** Puts what the user last wrote in a session into its draft, unless they have begun to type. */
export async function recallLast(session: SessionId): Promise<void> {
  const messages = await call('session.events', { session, query: { types: ['user/message'], tail: true, limit: 50 } })
  const last = messages.findLast(event => event.type === 'user/message' && !event.data.source)
  if (last?.type === 'user/message' && !useDrafts.getState()[session]) setDraft(session, textOf(last.data.content))
}

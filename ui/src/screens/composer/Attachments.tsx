import { ImagePlus, X } from 'lucide-react'
import { type ClipboardEvent, memo, type ReactNode, useRef } from 'react'
import { imageUrls } from '@/client'
import { setDraftImages } from '@/client/draftImages'
import { IconButton } from '@/design'
import type { Part } from '@/protocol'
import styles from './composer.module.css'
import { t } from './messages'
import { attach, IMAGE_TYPES } from './outbox'

export function Attachments({ draft, images, unseen }: { draft: string; images: Part[]; unseen: boolean }): ReactNode {
  return (
    <div className={`row wrap ${styles.attachments}`}>
      {imageUrls(images).map((url, index) => (
        <div key={index} className={styles.attachment}>
          <img src={url} alt={t.attachedImage} />
          <IconButton
            variant="default"
            size="small"
            icon={X}
            label={t.removeImage}
            onClick={() => setDraftImages(draft, images.toSpliced(index, 1))}
          />
        </div>
      ))}
      {unseen && <span className="small tone-warning">{t.blindModel}</span>}
    </div>
  )
}

export const AttachButton = memo(function AttachButton({ draft }: { draft: string }): ReactNode {
  const input = useRef<HTMLInputElement>(null)
  return (
    <>
      <IconButton size="small" icon={ImagePlus} label={t.attach} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        accept={IMAGE_TYPES.join()}
        multiple
        hidden
        onChange={({ target }) => {
          void attach(draft, [...(target.files ?? [])])
          target.value = ''
        }}
      />
    </>
  )
})

export async function pasteImages(draft: string, event: ClipboardEvent): Promise<void> {
  const files = [...event.clipboardData.files]
  if (event.clipboardData.getData('text/plain')) return
  event.preventDefault()
  if (files.length > 0) return attach(draft, files)
  // WebKitGTK leaves a copied image out of the paste event, and gives it only to this API.
  for (const item of await navigator.clipboard.read()) {
    const type = item.types.find(type => IMAGE_TYPES.includes(type))
    if (type) await attach(draft, [new File([await item.getType(type)], t.attachedImage, { type })])
  }
}

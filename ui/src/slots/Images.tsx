import type { ReactNode } from 'react'
import { imageUrls } from '@/client'
import { Dialog, showDialog } from '@/design'
import type { Part } from '@/protocol'
import { t } from './messages'
import styles from './slots.module.css'

/** Thumbnails that open at full size. */
export function Images({ parts }: { parts: readonly Part[] }): ReactNode {
  const urls = imageUrls(parts)
  const enlarge = (url: string): void =>
    showDialog(close => (
      <Dialog title={t.image} size="large" onClose={close}>
        <img className={styles.fullImage} src={url} alt={t.image} />
      </Dialog>
    ))
  return (
    urls.length > 0 && (
      <div className="row wrap">
        {urls.map((url, index) => (
          <button key={index} type="button" onClick={() => enlarge(url)}>
            <img className={styles.thumbnail} src={url} alt={t.image} />
          </button>
        ))}
      </div>
    )
  )
}

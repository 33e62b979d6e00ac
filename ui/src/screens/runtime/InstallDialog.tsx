import { type ReactNode, useState } from 'react'
import { pickFile, pickFolder, useAction } from '@/client'
import { Button, Dialog, ErrorNotice, Field, Input, Notice, reportError } from '@/design'
import { words } from '@/i18n'
import type { PluginReview } from '@/protocol'
import { Capabilities } from './capabilities'
import { t } from './messages'
import { SourceFiles } from './VersionChanges'

export function InstallDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [source, setSource] = useState('')
  const fetching = useAction('plugins.fetch', { inlineError: true })
  if (fetching.data) return <ReviewDialog review={fetching.data} onBack={fetching.reset} onClose={onClose} />
  const choose = (pick: typeof pickFile): void =>
    void pick(t.installTitle).then(path => path !== null && setSource(path), reportError)
  const footer = (
    <>
      <Button onClick={onClose}>{words.cancel}</Button>
      <Button type="submit" variant="primary" busy={fetching.isPending} disabled={!source.trim()}>
        {t.review}
      </Button>
    </>
  )
  return (
    <Dialog title={t.installTitle} onClose={onClose} onSubmit={() => fetching.mutate({ source })} footer={footer}>
      <Field label={t.source} hint={t.sourceHint} error={fetching.error?.message}>
        <Input mono value={source} onValue={setSource} />
      </Field>
      <div className="row wrap">
        <Button size="small" onClick={() => choose(pickFolder)}>
          {t.chooseFolder}
        </Button>
        <Button size="small" onClick={() => choose(pickFile)}>
          {t.chooseFile}
        </Button>
      </div>
    </Dialog>
  )
}

function ReviewDialog({ review, onBack, onClose }: { review: PluginReview; onBack: () => void; onClose: () => void }): ReactNode {
  const installing = useAction('plugins.install', { inlineError: true, onSuccess: onClose })
  const footer = (
    <>
      <Button onClick={onBack}>{words.back}</Button>
      <Button type="submit" variant="primary" busy={installing.isPending}>
        {t.install}
      </Button>
    </>
  )
  return (
    <Dialog
      title={t.installNamed(review.id)}
      description={review.purpose}
      size="large"
      onClose={onClose}
      onSubmit={() => installing.mutate({ token: review.token })}
      footer={footer}
    >
      <ErrorNotice error={installing.error} />
      {review.replaces && <Notice>{t.replaces}</Notice>}
      <Capabilities capabilities={review.capabilities} />
      <SourceFiles files={review.files} />
    </Dialog>
  )
}

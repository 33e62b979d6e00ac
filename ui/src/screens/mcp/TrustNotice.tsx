import type { ReactNode } from 'react'
import { openInEditor, useAction } from '@/client'
import { Button, CodeBlock, Dialog, Notice, reportError, showDialog } from '@/design'
import { words } from '@/i18n'
import type { McpFile } from '@/protocol'
import { t } from './messages'

interface Props {
  workspace: string
  file: McpFile
}

/** Nothing for a file that is trusted. */
export function TrustNotice({ workspace, file }: Props): ReactNode {
  if (file.error) {
    const open = <Button onClick={() => void openInEditor({ path: file.path }).catch(reportError)}>{t.openFile}</Button>
    return (
      <Notice tone="danger" title={t.brokenFile} actions={open}>
        {file.error}
      </Notice>
    )
  }
  const review = (): void => showDialog(close => <TrustDialog workspace={workspace} file={file} onClose={close} />)
  return (
    !file.trusted && (
      <Notice tone="warning" title={t.untrusted} actions={<Button onClick={review}>{t.review}</Button>}>
        {t.untrustedHint}
      </Notice>
    )
  )
}

function TrustDialog({ workspace, file, onClose }: Props & { onClose: () => void }): ReactNode {
  const trust = useAction('mcp.trust', { onSuccess: onClose })
  const footer = (
    <>
      <Button onClick={onClose}>{words.cancel}</Button>
      <Button variant="primary" busy={trust.isPending} onClick={() => trust.mutate({ workspace, text: file.text })}>
        {t.trust}
      </Button>
    </>
  )
  // Laid out afresh, so that blank space in the file cannot push a server out of sight.
  const shown = ((): string => {
    try {
      return JSON.stringify(JSON.parse(file.text.trim()), null, 2)
    } catch {
      return file.text.replace(/\n\s*\n/g, '\n')
    }
  })()
  return (
    <Dialog title={t.trustTitle} description={t.trustHint} size="medium" onClose={onClose} footer={footer}>
      <CodeBlock code={shown} language="json" title={<span className="mono truncate">{file.path}</span>} maxHeight="none" wrap />
    </Dialog>
  )
}

import { type ReactNode, useState } from 'react'
import { call, useAction } from '@/client'
import { Button, Dialog, Field, Textarea } from '@/design'
import { words } from '@/i18n'
import { t } from './messages'

const EXAMPLE = `{
  "mcpServers": {
    "browser": { "command": "npx", "args": ["@playwright/mcp"] },
    "tracker": { "url": "https://mcp.example.com/mcp" }
  }
}`

export function AddDialog({ workspace, onClose }: { workspace: string | null; onClose: () => void }): ReactNode {
  const [json, setJson] = useState('')
  const add = useAction('mcp.add', {
    inlineError: true,
    onSuccess: names => {
      // A first start shows at once whether a server works; how it went is in its status.
      void Promise.allSettled(names.map(name => call('mcp.start', { name, workspace })))
      onClose()
    },
  })
  const footer = (
    <>
      <Button onClick={onClose}>{words.cancel}</Button>
      <Button type="submit" variant="primary" busy={add.isPending} disabled={!json.trim()}>
        {t.add}
      </Button>
    </>
  )
  return (
    <Dialog
      title={t.add}
      description={t.addHint}
      size="medium"
      onClose={onClose}
      onSubmit={() => add.mutate({ json })}
      footer={footer}
    >
      <Field label={t.json} error={add.error?.message}>
        <Textarea mono autoFocus rows={10} placeholder={EXAMPLE} value={json} onValue={setJson} />
      </Field>
    </Dialog>
  )
}

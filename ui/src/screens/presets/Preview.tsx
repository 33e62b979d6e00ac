import type { ReactNode } from 'react'
import { openSettings, useCommand } from '@/client'
import { useNewSession } from '@/client/drafts'
import { Button, CodeBlock, Disclosure, ErrorState, JsonBlock, LoadingState, Section } from '@/design'
import { t } from './messages'
import styles from './presets.module.css'

export function Preview({ id }: { id: string }): ReactNode {
  const workspace = useNewSession(state => state.workspace)
  const preview = useCommand('presets.preview', { id, workspace }, { topic: ['presets', 'settings'] })
  if (preview.isError) {
    return (
      <ErrorState title={t.cannotPreview} error={preview.error} onRetry={() => void preview.refetch()}>
        <Button onClick={() => openSettings('providers')}>{t.setUpModel}</Button>
      </ErrorState>
    )
  }
  if (!preview.data) return <LoadingState />
  const { model, system, systemTokens, tools } = preview.data
  const toolTokens = tools.reduce((sum, tool) => sum + tool.tokens, 0)
  const cost = (tokens: number): ReactNode => <span className="small numeric muted">{t.tokens(tokens)}</span>
  return (
    <>
      <div className="card padded row">
        <p className="grow small muted">{t.previewAbout(model)}</p>
        <span className="strong numeric">{`${t.total} ${t.tokens(systemTokens + toolTokens)}`}</span>
      </div>
      <Section title={t.systemPrompt} actions={cost(systemTokens)}>
        <CodeBlock code={system} wrap maxHeight={280} />
      </Section>
      <Section title={t.tools(tools.length)} actions={cost(toolTokens)}>
        <div className={styles.tools}>
          {tools.map(({ spec, tokens }) => (
            <Disclosure
              key={spec.name}
              title={<span className="mono">{spec.name}</span>}
              summary={spec.description}
              detail={t.tokens(tokens)}
            >
              <p className="prewrap">{spec.description}</p>
              <JsonBlock value={spec.parameters} />
            </Disclosure>
          ))}
        </div>
      </Section>
    </>
  )
}

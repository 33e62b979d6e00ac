import type { ReactNode } from 'react'
import { useCommand } from '@/client'
import { classes, Loaded, Section } from '@/design'
import type { Template } from '@/protocol'
import { hostOf, nameOf } from './draft'
import { t } from './messages'
import styles from './providers.module.css'

function Tile({
  title,
  detail,
  wide,
  onClick,
}: {
  title: string
  detail: string
  wide?: boolean
  onClick: () => void
}): ReactNode {
  return (
    <button type="button" className={classes('card', styles.tile, wide && styles.wide)} onClick={onClick}>
      <div className="strong truncate">{title}</div> <div className="small muted truncate">{detail}</div>
    </button>
  )
}

/** `onPick` gets null for a server that has no template. */
export function TemplatePicker({ onPick }: { onPick: (template: Template | null) => void }): ReactNode {
  const group = (title: string, templates: Template[]): ReactNode =>
    templates.length > 0 && (
      <Section title={title}>
        <div className={styles.tiles}>
          {templates.map(template => (
            <Tile
              key={template.id}
              title={nameOf(template)}
              detail={template.provider.apiKeyEnv ?? hostOf(template.provider.baseURL).replace(/^\w+:\/\//, '')}
              onClick={() => onPick(template)}
            />
          ))}
        </div>
      </Section>
    )
  return (
    <Loaded query={useCommand('providers.templates', {})}>
      {({ templates }) => (
        <>
          <div className={styles.tiles}>
            <Tile title={t.other} detail={t.otherAbout} wide onClick={() => onPick(null)} />
          </div>
          {group(
            t.found,
            templates.filter(template => template.provider.apiKeyEnv),
          )}
          {group(
            t.hosted,
            templates.filter(template => !template.isLocal && !template.provider.apiKeyEnv),
          )}
          {group(
            t.local,
            templates.filter(template => template.isLocal),
          )}
        </>
      )}
    </Loaded>
  )
}

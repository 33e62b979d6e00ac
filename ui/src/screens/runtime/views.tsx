import type { UseQueryResult } from '@tanstack/react-query'
import { PanelsTopLeft } from 'lucide-react'
import type { ReactNode } from 'react'
import { useAction, useCommand, useNavigation } from '@/client'
import { Button, EmptyState, Loaded, Markdown } from '@/design'
import type { CommandError, PluginPanel, SessionId, ViewBlock, ViewButton } from '@/protocol'
import type { CardFaceProps, SessionProps } from '@/slots'
import { t } from './messages'
import styles from './runtime.module.css'

export function usePanels(session: SessionId): UseQueryResult<PluginPanel[], CommandError> {
  return useCommand('plugins.panels', { session }, { topic: 'panels' })
}

export function Panels({ session }: SessionProps): ReactNode {
  return (
    <Loaded query={usePanels(session.id)}>
      {panels =>
        panels.length === 0 ? (
          <EmptyState icon={PanelsTopLeft} title={t.noPanels} />
        ) : (
          <div className="grow scroll">
            {panels.map(({ plugin, title, blocks }) => (
              <section key={`${plugin}/${title}`} className={`stack ${styles.panel}`} aria-label={title}>
                <div className="row">
                  <h3 className="grow truncate strong">{title}</h3>
                  <span className="small muted mono">{plugin}</span>
                </div>
                <ViewBlocks plugin={plugin} blocks={blocks} />
              </section>
            ))}
          </div>
        )
      }
    </Loaded>
  )
}

export function ViewCard({ card }: CardFaceProps<'view'>): ReactNode {
  return (
    <div className={`card stack ${styles.padded}`}>
      <ViewBlocks plugin={card.plugin} blocks={card.blocks} />
    </div>
  )
}

function ViewBlocks({ plugin, blocks }: { plugin: string; blocks: ViewBlock[] }): ReactNode {
  return blocks.map((block, index) => {
    switch (block.kind) {
      case 'markdown':
        return <Markdown key={index} text={block.text} />
      case 'table':
        return <Table key={index} {...block} />
      case 'buttons':
        return (
          <div key={index} className="row wrap">
            {block.buttons.map((button, place) => (
              <ActionButton key={place} plugin={plugin} button={button} />
            ))}
          </div>
        )
    }
  })
}

function Table({ columns, rows }: Extract<ViewBlock, { kind: 'table' }>): ReactNode {
  return (
    <div className={`scroll ${styles.table}`} tabIndex={0}>
      <table className="table">
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th key={index}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {row.map((cell, place) => (
                <td key={place}>{typeof cell === 'string' || cell === null ? cell : JSON.stringify(cell)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}

function ActionButton({ plugin, button: { label, action, value } }: { plugin: string; button: ViewButton }): ReactNode {
  const session = useNavigation(({ place }) => (place.kind === 'session' ? place.session : undefined))
  const press = useAction('plugins.act')
  return (
    <Button
      size="small"
      busy={press.isPending}
      disabled={!session}
      onClick={() => session && press.mutate({ session, plugin, action, value })}
    >
      {label}
    </Button>
  )
}

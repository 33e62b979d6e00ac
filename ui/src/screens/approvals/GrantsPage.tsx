import { ShieldCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { useAction, useCommand } from '@/client'
import { Button, EmptyState, List, ListRow, Loaded, Page, Section } from '@/design'
import { baseName, words } from '@/i18n'
import type { WorkspaceGrants } from '@/protocol'
import { t } from './messages'
import { describeNeed } from './needs'

function Grants({ workspace, needs }: WorkspaceGrants): ReactNode {
  const revoke = useAction('grants.revoke')
  return (
    <Section title={baseName(workspace)} description={workspace}>
      <List>
        {needs.map(need => {
          const { icon, text } = describeNeed(need)
          return (
            <ListRow key={text} icon={icon} title={text}>
              <Button size="small" onClick={() => revoke.mutate({ workspace, need })}>
                {words.remove}
              </Button>
            </ListRow>
          )
        })}
      </List>
    </Section>
  )
}

export function GrantsPage(): ReactNode {
  const grants = useCommand('grants.list', {}, { topic: 'grants' })
  return (
    <Page title={t.page} description={t.pageDescription}>
      <Loaded query={grants}>
        {all => {
          const held = all.filter(({ needs }) => needs.length > 0)
          if (held.length === 0)
            return (
              <List>
                <EmptyState icon={ShieldCheck} title={t.none} description={t.noneDescription} />
              </List>
            )
          return held.map(one => <Grants key={one.workspace} {...one} />)
        }}
      </Loaded>
    </Page>
  )
}

import { Plug } from 'lucide-react'
import { lazy, type ReactNode } from 'react'
import { useCommand } from '@/client'
import { GenericFace, type Slots, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import { TrustNotice } from './TrustNotice'

function ServerToolFace(props: ToolFaceProps): ReactNode {
  const [, server, ...tool] = props.call.name.split('__')
  return <GenericFace {...props} icon={Plug} title={[server, tool.join('__')].filter(Boolean).join(' · ')} />
}

function NewSessionNote({ workspace }: { workspace: string | null }): ReactNode {
  const file = useCommand('mcp.list', { workspace }, { topic: 'mcp', enabled: workspace !== null }).data?.file
  return workspace && file && <TrustNotice workspace={workspace} file={file} />
}

export default {
  settingsPages: [{ id: 'mcp', order: 30, title: () => t.title, icon: Plug, component: lazy(() => import('./Servers')) }],
  newSessionNotes: [{ component: NewSessionNote }],
  toolFaces: {
    'mcp__*': ServerToolFace,
    mcp_search: props => <GenericFace {...props} icon={Plug} title={t.findTools} />,
    mcp_resources: props => <GenericFace {...props} icon={Plug} title={t.resources} />,
  },
} satisfies Slots

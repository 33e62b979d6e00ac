import { Play, Square } from 'lucide-react'
import type { ReactNode } from 'react'
import { useAction } from '@/client'
import { Badge, Button, Dialog, showDialog, type Tone } from '@/design'
import { words } from '@/i18n'
import type { PluginChange, PluginStatus, PluginView } from '@/protocol'
import { Capabilities } from './capabilities'
import { t } from './messages'
import { VersionChanges } from './VersionChanges'

const tones: Record<PluginStatus, Tone> = {
  running: 'success',
  waiting: 'warning',
  needsApproval: 'warning',
  stopped: 'neutral',
  failed: 'danger',
}

export function StatusBadge({ plugin }: { plugin: PluginView }): ReactNode {
  return <Badge tone={tones[plugin.status]}>{t[plugin.status]}</Badge>
}

export function useChange({ id, owner }: PluginView): { change: (change: PluginChange) => void; isPending: boolean } {
  const { mutate, isPending } = useAction('plugins.change')
  return { change: change => mutate({ id, owner, change }), isPending }
}

export function lacking(plugin: PluginView): string[] {
  return plugin.capabilities.filter(capability => !plugin.granted.includes(capability))
}

/** Grants what the version last tried asks for, once the user has seen that and its source. */
export function AllowButton({ plugin }: { plugin: PluginView }): ReactNode {
  const { change, isPending } = useChange(plugin)
  const [allow, version] = [lacking(plugin), plugin.tried]
  const ask = (close: () => void): ReactNode => {
    const footer = (
      <>
        <Button onClick={close}>{words.cancel}</Button>
        <Button type="submit" variant="primary">
          {t.allowAndStart}
        </Button>
      </>
    )
    const agree = (): void => {
      change({ kind: 'run', version, allow })
      close()
    }
    return (
      <Dialog title={t.allowTitle(plugin.id)} size="large" onClose={close} onSubmit={agree} footer={footer}>
        <Capabilities capabilities={allow} />
        {version !== null && <VersionChanges plugin={plugin} version={version} whole />}
      </Dialog>
    )
  }
  return (
    <Button icon={Play} busy={isPending} onClick={() => showDialog(ask)}>
      {t.review}
    </Button>
  )
}

export function PowerButton({ plugin }: { plugin: PluginView }): ReactNode {
  const { change, isPending } = useChange(plugin)
  if (plugin.status === 'needsApproval') return <AllowButton plugin={plugin} />
  return plugin.running === null ? (
    <Button icon={Play} busy={isPending} onClick={() => change({ kind: 'run', version: null, allow: [] })}>
      {t.start}
    </Button>
  ) : (
    <Button icon={Square} busy={isPending} onClick={() => change({ kind: 'stop' })}>
      {words.stop}
    </Button>
  )
}

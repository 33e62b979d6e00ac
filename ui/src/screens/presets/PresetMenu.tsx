import { Copy, Ellipsis, FolderOpen, Pencil, SquarePen, Star, Trash2, Upload } from 'lucide-react'
import type { ReactNode } from 'react'
import { call, openFolder, openNewSession, openSettings, pickSavePath } from '@/client'
import {
  CodeBlock,
  confirm,
  Dialog,
  IconButton,
  Menu,
  MenuItem,
  MenuSeparator,
  promptText,
  reportError,
  showDialog,
  toast,
} from '@/design'
import { words } from '@/i18n'
import type { PresetSummary } from '@/protocol'
import { copyPreset } from './dialogs'
import { t } from './messages'
import { presetName } from './names'

export function showFolder(path: string): void {
  openFolder(path).catch(() =>
    showDialog(close => (
      <Dialog title={t.folderTitle} description={t.noFileManager} onClose={close}>
        <CodeBlock code={path} wrap />
      </Dialog>
    )),
  )
}

async function rename({ id, name: initial }: PresetSummary): Promise<void> {
  const name = await promptText({ title: t.renameTitle(initial), label: t.name, initial, action: words.rename })
  if (name) await call('presets.rename', { id, name })
}

async function exportFile({ id }: PresetSummary): Promise<void> {
  const path = await pickSavePath(t.export, `${id}.weft-preset.json`)
  if (!path) return
  await call('presets.export', { id, path })
  toast(t.exported(path), { tone: 'success' })
}

async function moveToTrash({ id, name }: PresetSummary): Promise<void> {
  if (!(await confirm({ title: t.deleteTitle(name), description: t.deleteHint, action: t.moveToTrash, danger: true }))) return
  openSettings('presets')
  await call('presets.delete', { id })
  toast(t.trashed(name))
}

export function PresetMenu({ preset }: { preset: PresetSummary }): ReactNode {
  const { id, path, problem } = preset
  const run = (action: (preset: PresetSummary) => Promise<unknown>) => (): void => void action(preset).catch(reportError)
  return (
    <Menu trigger={<IconButton icon={Ellipsis} label={t.actionsFor(presetName(preset))} />}>
      <MenuItem icon={SquarePen} disabled={!!problem} onSelect={() => openNewSession({ choices: { preset: id } })}>
        {t.newSession}
      </MenuItem>
      <MenuItem icon={Star} disabled={preset.isDefault || !!problem} onSelect={run(() => call('presets.makeDefault', { id }))}>
        {t.makeDefault}
      </MenuItem>
      <MenuItem icon={Copy} onSelect={() => copyPreset(preset)}>
        {t.makeCopy}
      </MenuItem>
      <MenuItem icon={Upload} onSelect={run(exportFile)}>
        {t.export}
      </MenuItem>
      {path && (
        <>
          <MenuSeparator />
          <MenuItem icon={FolderOpen} onSelect={() => showFolder(path)}>
            {t.openFolder}
          </MenuItem>
          <MenuItem icon={Pencil} onSelect={run(rename)}>
            {words.rename}
          </MenuItem>
          <MenuItem icon={Trash2} danger onSelect={run(moveToTrash)}>
            {t.moveToTrash}
          </MenuItem>
        </>
      )}
    </Menu>
  )
}

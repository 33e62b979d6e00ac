import { useCommand, useSettings } from '@/client'

/** Whether a preset, or the default one, has this built-in plugin switched on. A preset that is gone has none. */
export function useHasRow(preset: string | null | undefined, plugin: string): boolean {
  const fallback = useSettings().data?.settings.defaultPreset ?? 'standard'
  const rows = useCommand('presets.read', { id: preset ?? fallback }, { topic: 'presets' }).data?.rows ?? []
  return rows.some(row => row.plugin?.name === plugin && !row.disabled)
}

import { invoke } from '@tauri-apps/api/core'
import { call } from './host'
import { usePreferences } from './preferences'

/** The system's dialogs answer null when the user cancels. */
export function pickFolder(title: string): Promise<string | null> {
  return invoke('pick_path', { title, pick: { kind: 'folder' } })
}

export function pickFile(title: string): Promise<string | null> {
  return invoke('pick_path', { title, pick: { kind: 'file' } })
}

export function pickSavePath(title: string, name: string): Promise<string | null> {
  return invoke('pick_path', { title, pick: { kind: 'save', name } })
}

/** Opens a web or mail address; anything else is refused. */
export function openUrl(url: string): Promise<void> {
  return invoke('open_url', { url })
}

/** Shows a folder in the file manager, and rejects where there is none. */
export function openFolder(path: string): Promise<void> {
  return invoke('open_folder', { path })
}

/** A model often gives only the end of a path, which will do if one file of the workspace has it. */
export async function openInEditor(file: { workspace?: string | null; path: string; line?: number }): Promise<void> {
  const open = (path: string): Promise<void> =>
    invoke('open_in_editor', { ...file, path, editor: usePreferences.getState().editor })
  try {
    await open(file.path)
  } catch (error) {
    const found = file.workspace ? await call('files.find', { workspace: file.workspace, query: file.path, limit: 30 }) : []
    const [only, other] = found.filter(({ path }) => `/${path}`.endsWith(`/${file.path}`))
    if (!only || other) throw error
    await open(only.path)
  }
}

export function listEditors(): Promise<string[]> {
  return invoke('list_editors')
}

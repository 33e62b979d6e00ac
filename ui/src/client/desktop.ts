import { invoke } from '@tauri-apps/api/core'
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

export function openInEditor(file: { workspace?: string | null; path: string; line?: number }): Promise<void> {
  return invoke('open_in_editor', { ...file, editor: usePreferences.getState().editor })
}

export function listEditors(): Promise<string[]> {
  return invoke('list_editors')
}

import type { ReactNode } from 'react'
import { useCommand } from '@/client'
import { CodeBlock, Diff, languageOf, Loaded } from '@/design'
import type { PluginView } from '@/protocol'

export function SourceFiles({ files }: { files: Partial<Record<string, string>> }): ReactNode {
  return Object.entries(files).map(([path, code = '']) => (
    <CodeBlock key={path} code={code} language={languageOf(path)} title={path} maxHeight="none" wrap />
  ))
}

/** What a version changed or, if `whole`, all its files. */
export function VersionChanges({ plugin, version, whole }: { plugin: PluginView; version: number; whole?: boolean }): ReactNode {
  const query = useCommand('plugins.version', { id: plugin.id, owner: plugin.owner, version })
  return (
    <Loaded query={query}>
      {({ changes, files }) =>
        whole || changes.length === 0 ? (
          <SourceFiles files={files} />
        ) : (
          changes.map(file => <Diff key={file.path} patch={file.patch} path={file.path} title={file.path} />)
        )
      }
    </Loaded>
  )
}

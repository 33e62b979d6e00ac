import { createContext, type MouseEvent, type ReactNode, use } from 'react'
import { openInEditor, openUrl } from '@/client/desktop'
import { classes } from './classes'
import { reportError } from './toasts'

/** The folder that relative paths in links start from. */
export const WorkspaceContext = createContext<string | null>(null)

function opening(open: () => Promise<void>): (event: MouseEvent) => void {
  return event => {
    event.preventDefault()
    open().catch(reportError)
  }
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path)
  } catch {
    // Its percent sign is part of the name.
    return path
  }
}

/** A web address opens in the browser and a path in the editor; anything else is only text. */
export function Link({ href, children }: { href: string; children: ReactNode }): ReactNode {
  if (/^(https?:\/\/|mailto:)/i.test(href)) {
    return (
      <a href={href} title={href} onClick={opening(() => openUrl(href))}>
        {children}
      </a>
    )
  }
  const [, path, line] = /^(?!\/\/)([^:#?]+)(?:(?::|#L)(\d+)[-:L\d]*|#.*)?$/.exec(href) ?? []
  if (!path) return children
  return (
    <PathLink path={decoded(path)} line={line ? Number(line) : undefined}>
      {children}
    </PathLink>
  )
}

/** Opens a file in the user's editor. */
export function PathLink({
  path,
  line,
  className,
  children,
}: {
  path: string
  line?: number
  className?: string
  children?: ReactNode
}): ReactNode {
  const workspace = use(WorkspaceContext)
  return (
    <a
      href="#"
      className={classes(!children && 'path-link mono truncate', className)}
      title={path}
      onClick={opening(() => openInEditor({ workspace, path, line }))}
    >
      {children ?? relativeTo(workspace, path)}
    </a>
  )
}

export function relativeTo(workspace: string | null, path: string): string {
  return workspace && path.startsWith(workspace) && /[\\/]/.test(path[workspace.length] ?? '')
    ? path.slice(workspace.length + 1)
    : path
}

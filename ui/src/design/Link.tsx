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

/** Without a folder or a line, a name is a file's only by its ending: `agent.append` is not one. */
const USUAL_ENDING = /\.(md|txt|json|ya?ml|toml|lock|rs|py|go|[jt]sx|ts|css|html|sh|sql|java|kt|rb|php|swift|cs|[ch](pp)?)$/

/** The file that a span of code names, as `src/main.rs:12` does. */
export function fileMentioned(code: string): { path: string; line?: number } | undefined {
  const [, path, line] =
    (code.length <= 300 && /^((?!\/\/)[\p{L}\p{N}_./@+-]*[\p{L}\p{N}_]\.[a-z]\w{0,7})(?::(\d+)[-:\d]*)?$/u.exec(code)) || []
  if (!path || /^[\w.-]+\.(com|org|net|io|dev)(\/|$)/.test(path)) return undefined
  return line || path.includes('/') || USUAL_ENDING.test(path) ? { path, line: line ? Number(line) : undefined } : undefined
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

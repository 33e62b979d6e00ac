import type { UseQueryResult } from '@tanstack/react-query'
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { language, words } from '@/i18n'
import type { Tone } from './Badge'
import { Button, Spinner } from './Button'
import { errorMessage } from './toasts'

/** `children` are the buttons that lead out of the state. */
export function EmptyState({
  icon: Icon,
  title,
  description,
  children,
}: {
  icon?: LucideIcon
  title: string
  description?: ReactNode
  children?: ReactNode
}): ReactNode {
  return (
    <div className="state">
      {Icon && <Icon className="muted" aria-hidden />}
      <p className="strong">{title}</p>
      {description && <p className="muted">{description}</p>}
      {children && <div className="row wrap">{children}</div>}
    </div>
  )
}

export function LoadingState({ label }: { label?: string }): ReactNode {
  return (
    <div className="state muted" role="status">
      <span className="row">
        <Spinner />
        {label ?? words.loading}
      </span>
    </div>
  )
}

export function ErrorState({
  title,
  error,
  onRetry,
  children,
}: {
  title?: string
  error: unknown
  onRetry?: () => void
  children?: ReactNode
}): ReactNode {
  return (
    <div className="state" role="alert">
      <CircleAlert className="tone-danger" aria-hidden />
      <p className="strong">{title ?? words.failed}</p>
      <p className="muted prewrap">{errorMessage(error)}</p>
      <div className="row wrap">
        {children}
        {onRetry && <Button onClick={onRetry}>{words.retry}</Button>}
      </div>
    </div>
  )
}

/** The loading and error states of a query, and `children(data)` once it has an answer. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data, unknown>
  children: (data: Data) => ReactNode
}): ReactNode {
  if (query.isError) return <ErrorState error={query.error} onRetry={() => void query.refetch()} />
  return query.isPending ? <LoadingState /> : children(query.data)
}

const noticeIcons = { neutral: Info, accent: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert }

/** A message in the flow of a page, with the buttons that act on it. */
export function Notice({
  tone = 'neutral',
  title,
  actions,
  children,
}: {
  tone?: Tone
  title?: ReactNode
  actions?: ReactNode
  children?: ReactNode
}): ReactNode {
  const Icon = noticeIcons[tone]
  return (
    <div className="notice" data-tone={tone} role={tone === 'danger' ? 'alert' : undefined}>
      <Icon aria-hidden />
      <div className="grow prewrap">
        {title && <p className="strong">{title}</p>}
        {children}
      </div>
      {actions && <div className="row">{actions}</div>}
    </div>
  )
}

/** The host marks names and commands with backticks. */
export function withCode(text: string): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))
}

/** The host names a failure's cure in English, so another language says `cure` first and keeps the host's words as detail. */
export function Explanation({ error, cure }: { error: unknown; cure?: string }): ReactNode {
  if (!cure || language() === 'en') return withCode(errorMessage(error))
  return (
    <>
      <p>{cure}</p>
      <p className="small muted">{withCode(errorMessage(error))}</p>
    </>
  )
}

/** Why an action failed, or nothing while it has not. */
export function ErrorNotice({ error, cure }: { error: unknown; cure?: string }): ReactNode {
  return (
    Boolean(error) && (
      <Notice tone="danger">
        <Explanation error={error} cure={cure} />
      </Notice>
    )
  )
}

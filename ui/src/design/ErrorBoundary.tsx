import { Component, type ReactNode, Suspense } from 'react'
import { words } from '@/i18n'
import { Button } from './Button'
import { ErrorState, LoadingState, Notice } from './States'
import { errorMessage } from './toasts'

interface Props {
  fallback: (message: string, retry: () => void) => ReactNode
  children: ReactNode
}

export class ErrorBoundary extends Component<Props, { message: string | null }> {
  override state = { message: null }

  static getDerivedStateFromError(error: unknown): { message: string } {
    return { message: errorMessage(error) }
  }

  override render(): ReactNode {
    const { message } = this.state
    return message === null ? this.props.children : this.props.fallback(message, () => this.setState({ message: null }))
  }
}

function crashedView(message: string, retry: () => void): ReactNode {
  return <ErrorState title={words.viewCrashed} error={message} onRetry={retry} />
}

function crashedPart(message: string, retry: () => void): ReactNode {
  const again = (
    <Button size="small" onClick={retry}>
      {words.retry}
    </Button>
  )
  return (
    <Notice tone="danger" title={words.viewCrashed} actions={again}>
      {message}
    </Notice>
  )
}

/** Keeps a crash, or the wait for lazy code, inside one view; `inline` for a small part of one. */
export function Contained({ inline, children }: { inline?: boolean; children: ReactNode }): ReactNode {
  return (
    <ErrorBoundary fallback={inline ? crashedPart : crashedView}>
      <Suspense fallback={inline ? null : <LoadingState />}>{children}</Suspense>
    </ErrorBoundary>
  )
}

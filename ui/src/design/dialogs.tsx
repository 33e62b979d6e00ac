import { type ReactNode, Suspense, useState } from 'react'
import { create } from 'zustand'
import { words } from '@/i18n'
import { Button } from './Button'
import { Dialog } from './Dialog'
import { ErrorBoundary } from './ErrorBoundary'
import { Field, Input } from './Field'

const useDialogs = create<{ open: { id: number; content: ReactNode }[] }>(() => ({ open: [] }))
let nextId = 0

/** Shows a `Dialog` that outlives whatever asked for it, such as a menu item or a row of a virtual list. */
export function showDialog(render: (close: () => void) => ReactNode): void {
  const id = nextId++
  const close = (): void => useDialogs.setState(({ open }) => ({ open: open.filter(dialog => dialog.id !== id) }))
  const crashed = (message: string): ReactNode => <Dialog title={words.viewCrashed} description={message} onClose={close} />
  const content = (
    <ErrorBoundary key={id} fallback={crashed}>
      <Suspense>{render(close)}</Suspense>
    </ErrorBoundary>
  )
  useDialogs.setState(({ open }) => ({ open: [...open, { id, content }] }))
}

export function Dialogs(): ReactNode {
  return useDialogs(state => state.open).map(dialog => dialog.content)
}

interface Question {
  title: string
  description?: ReactNode
  /** The verb on the main button. */
  action: string
  danger?: boolean
}

function ask(question: Question & { label?: string; initial?: string }): Promise<string | null> {
  return new Promise(resolve => {
    showDialog(close => (
      <QuestionDialog
        {...question}
        onAnswer={answer => {
          close()
          resolve(answer)
        }}
      />
    ))
  })
}

export async function confirm(question: Question): Promise<boolean> {
  return (await ask(question)) !== null
}

/** Asks for one line of text; null if the user cancels. */
export function promptText(question: Question & { label: string; initial?: string }): Promise<string | null> {
  return ask(question)
}

function QuestionDialog({
  title,
  description,
  action,
  danger,
  label,
  initial = '',
  onAnswer,
}: Question & { label?: string; initial?: string; onAnswer: (answer: string | null) => void }): ReactNode {
  const [text, setText] = useState(initial)
  const footer = (
    <>
      <Button onClick={() => onAnswer(null)}>{words.cancel}</Button>
      <Button type="submit" variant={danger ? 'danger' : 'primary'} disabled={label !== undefined && !text.trim()}>
        {action}
      </Button>
    </>
  )
  return (
    <Dialog
      title={title}
      description={description}
      footer={footer}
      onClose={() => onAnswer(null)}
      onSubmit={() => onAnswer(text.trim())}
    >
      {label && (
        <Field label={label}>
          <Input value={text} onValue={setText} />
        </Field>
      )}
    </Dialog>
  )
}

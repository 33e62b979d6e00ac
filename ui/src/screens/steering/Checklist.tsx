import { Circle, CircleCheck, CircleDot, ListChecks } from 'lucide-react'
import type { ReactNode } from 'react'
import { useIsRunning, useLatestEvent } from '@/client'
import { Disclosure } from '@/design'
import type { Todo } from '@/protocol'
import { type SessionProps, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import styles from './steering.module.css'

const marks = {
  pending: { Icon: Circle, tone: 'muted' },
  in_progress: { Icon: CircleDot, tone: 'tone-accent' },
  completed: { Icon: CircleCheck, tone: 'tone-success' },
}

function isTodo(value: unknown): value is Todo {
  const { content, status } = (value ?? {}) as Record<string, unknown>
  return typeof content === 'string' && typeof status === 'string' && Object.hasOwn(marks, status)
}

function progress(todos: Todo[]): string {
  return t.progress(todos.filter(todo => todo.status === 'completed').length, todos.length)
}

function current(todos: Todo[]): string | undefined {
  return todos.find(todo => todo.status === 'in_progress')?.content
}

function Items({ todos }: { todos: Todo[] }): ReactNode {
  return (
    <ul className={`stack tight scroll ${styles.todos}`} aria-label={t.checklist} tabIndex={0}>
      {todos.map(({ content, status }, index) => {
        const { Icon, tone } = marks[status]
        return (
          <li key={index} className="row" data-status={status}>
            <Icon className={tone} role="img" aria-hidden={false} aria-label={t[status]} />
            <span className="prewrap">{content}</span>
          </li>
        )
      })}
    </ul>
  )
}

export function ChecklistStrip({ session }: SessionProps): ReactNode {
  const todos = useLatestEvent(session.id, 'todo/write')?.data.todos ?? []
  const running = useIsRunning(session.id)
  if (todos.every(todo => todo.status === 'completed')) return null
  return (
    <div className={`card ${styles.strip}`}>
      <Disclosure icon={ListChecks} title={t.checklist} summary={current(todos)} detail={progress(todos)} defaultOpen={running}>
        <Items todos={todos} />
      </Disclosure>
    </div>
  )
}

export function TodoFace(props: ToolFaceProps): ReactNode {
  const written = props.call.args.todos
  const todos = Array.isArray(written) ? written.filter(isTodo) : []
  return (
    <ToolCard {...props} icon={ListChecks} title={t.checklist} summary={current(todos)} detail={progress(todos)}>
      {todos.length > 0 && <Items todos={todos} />}
    </ToolCard>
  )
}

import { MessageCircleQuestion } from 'lucide-react'
import { type ReactNode, useId, useState } from 'react'
import { Badge, Button, CodeBlock, Input, isComposing, JsonBlock } from '@/design'
import type { Question } from '@/protocol'
import { AskCard, type AskFaceProps, ToolCard, type ToolFaceProps } from '@/slots'
import { t } from './messages'
import styles from './steering.module.css'

interface Draft {
  picked: string[]
  own: string
}

const BLANK: Draft = { picked: [], own: '' }

function selection({ picked, own }: Draft = BLANK): string[] {
  return own.trim() ? [...picked, own.trim()] : picked
}

interface QuestionProps {
  question: Question
  draft: Draft
  onChange: (draft: Draft) => void
  onEnter: () => void
}

function QuestionFields({ question, draft, onChange, onEnter }: QuestionProps): ReactNode {
  const name = useId()
  const { header, options, multiSelect } = question
  const pick = (label: string, checked: boolean): void => {
    const others = draft.picked.filter(other => other !== label)
    onChange(multiSelect ? { ...draft, picked: checked ? [...others, label] : others } : { picked: [label], own: '' })
  }
  return (
    <div
      role="group"
      aria-labelledby={name}
      className={`stack tight ${styles.question}`}
      onKeyDown={event => event.key === 'Enter' && !isComposing(event) && onEnter()}
    >
      <p id={name} className="prewrap">
        {header && (
          <>
            <Badge>{header}</Badge>{' '}
          </>
        )}
        <span className="strong">{question.question}</span> {multiSelect && <span className="small muted">{t.chooseAny}</span>}
      </p>
      {options.map(({ label, description }) => (
        <label key={label} className={`row ${styles.choice}`}>
          <input
            type={multiSelect ? 'checkbox' : 'radio'}
            name={name}
            checked={draft.picked.includes(label)}
            onChange={event => pick(label, event.target.checked)}
          />
          <span className="prewrap">
            {label} {description && <span className="muted">· {description}</span>}
          </span>
        </label>
      ))}
      <Input
        aria-label={t.ownAnswer}
        placeholder={t.ownAnswer}
        value={draft.own}
        onValue={own => onChange({ picked: multiSelect ? draft.picked : [], own })}
      />
    </div>
  )
}

export function QuestionsAsk({ session, pending, ask: { questions }, answer }: AskFaceProps<'questions'>): ReactNode {
  const [drafts, setDrafts] = useState(() => questions.map(() => BLANK))
  const answers = questions.map(({ id }, index) => ({ id, selected: selection(drafts[index]) }))
  const answered = answers.filter(({ selected }) => selected.length > 0).length
  const submit = (): void => answer({ kind: 'chosen', answers })
  const footer = (
    <>
      {questions.length > 1 && <span className="grow small muted">{t.progress(answered, questions.length)}</span>}
      <Button onClick={() => answer({ kind: 'deny', feedback: '' })}>{t.skip}</Button>
      <Button variant="primary" disabled={answered === 0} onClick={submit}>
        {t.submit}
      </Button>
    </>
  )
  return (
    <AskCard
      session={session}
      pending={pending}
      icon={MessageCircleQuestion}
      title={t.questions(questions.length)}
      footer={footer}
    >
      {questions.map((question, index) => (
        <QuestionFields
          key={question.id}
          question={question}
          draft={drafts[index] ?? BLANK}
          onChange={draft => setDrafts(all => all.with(index, draft))}
          onEnter={() => answered === questions.length && submit()}
        />
      ))}
    </AskCard>
  )
}

export function QuestionsFace(props: ToolFaceProps): ReactNode {
  const { ask, answer } = props.call.asked ?? {}
  const questions = ask?.kind === 'questions' ? ask.questions : []
  const answers = answer?.kind === 'chosen' ? answer.answers : []
  return (
    <ToolCard
      {...props}
      icon={MessageCircleQuestion}
      title={t.asked}
      summary={answers.length > 0 ? questions[0]?.header : questions[0]?.question}
      defaultOpen={answers.length > 0}
      showsFailure={questions.length > 0}
    >
      {questions.length === 0
        ? props.call.status === 'done' && (
            // An imported call has only its arguments and its result.
            <>
              <JsonBlock value={props.call.args} />
              <CodeBlock code={props.call.text} wrap />
            </>
          )
        : questions.map(({ id, question }) => (
            <div key={id} className="prewrap">
              <p className="muted">{question}</p>
              <p>{answers.find(given => given.id === id)?.selected.join(', ') || t.unanswered}</p>
            </div>
          ))}
    </ToolCard>
  )
}

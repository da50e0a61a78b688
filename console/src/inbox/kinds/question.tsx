import { CircleHelp } from 'lucide-react'
import { useEffect, useId, useState, type ReactNode } from 'react'
import { api, reply } from '../../api/client'
import { ownKey } from '../../api/credential'
import type { InboxItem, QuestionView } from '../../api/schema'
import { useStored, writeStored } from '../../lib/stored'
import { revealed } from '../../lib/text'
import { Button } from '../../ui/Button'
import { Choice, Choices, TextArea } from '../../ui/Field'
import { useAnswering, type Answerer, type Answering } from '../answer'
import { Frame, type CardProps } from '../Frame'
import type { InboxKind } from '../kind'
import { cardId } from '../steadyCards'

/** An agent's questions, with choices or free text. */
export const question: InboxKind = { Card: QuestionCard, marksThread: false }

type Answers = Record<string, string[]>

const maxFreeText = 4000

const answerer: Answerer = {
  send: ({ environmentId, threadId, key }, { answers = {} }) =>
    reply(
      api.POST('/v1/t3/environments/{environmentId}/threads/{threadId}/user-input/{requestId}', {
        params: { path: { environmentId, threadId, requestId: key } },
        body: { answers },
      }),
    ),
}

function QuestionCard(card: CardProps): ReactNode {
  const { item, open } = card
  const answering = useAnswering(item, open, answerer)
  return (
    <Frame {...card} icon={CircleHelp} outcome={answering.outcome}>
      {item.questions && <Questions item={item} questions={item.questions} {...answering} />}
    </Frame>
  )
}

interface QuestionsProps extends Answering {
  item: InboxItem
  questions: QuestionView[]
}

function Questions({ item, questions, answer, sending, outcome }: QuestionsProps): ReactNode {
  const draftKey = ownKey('answer.' + cardId(item))
  const draft = useStored<Answers>(draftKey)
  const [sent, setSent] = useState<Answers>({})
  const answers = draft ?? sent
  const settled = outcome !== undefined
  useEffect(() => {
    if (settled) writeStored(draftKey, null)
  }, [settled, draftKey])

  function send(given: Answers): void {
    setSent(given)
    answer({ answers: given, done: 'Answered' })
  }

  const [only, ...others] = questions
  const oneTap = only?.shape === 'single-choice' && others.length === 0
  const texts = questions.map(({ id }) => (Object.hasOwn(answers, id) ? (answers[id] ?? []) : []))
  const complete = texts.every((given) => given[0]?.trim() && given[0].length <= maxFreeText)
  if (oneTap) {
    return (
      <div className="field" inert={settled}>
        <p className="inbox-question" dir="auto">
          {revealed(only.question)}
        </p>
        {only.options.map(({ label, description }, index) => (
          <button
            key={index}
            type="button"
            className="choice inbox-option"
            aria-pressed={Boolean(sending ?? outcome) && texts[0]?.[0] === label}
            onClick={() => send({ [only.id]: [label] })}
          >
            <span dir="auto">{revealed(label)}</span>
            {description && description !== label && <span className="small muted">{revealed(description)}</span>}
          </button>
        ))}
        <p className="inbox-hint small muted">One tap sends your answer.</p>
      </div>
    )
  }
  return (
    <form
      className="stack"
      inert={settled}
      onSubmit={(event) => {
        event.preventDefault()
        send(answers)
      }}
    >
      {questions.map((question, index) => (
        <Question
          key={question.id}
          question={question}
          given={texts[index] ?? []}
          onChange={(given) => writeStored(draftKey, { ...answers, [question.id]: given })}
        />
      ))}
      <div className="inbox-submit">
        <Button type="submit" variant="primary" disabled={!complete} busy={Boolean(sending)}>
          {texts.some((given) => (given[0]?.length ?? 0) > maxFreeText)
            ? 'Over the limit of 4,000 characters'
            : others.length
              ? 'Send answers'
              : 'Send answer'}
        </Button>
      </div>
    </form>
  )
}

function Question({
  question,
  given,
  onChange,
}: {
  question: QuestionView
  given: string[]
  onChange: (given: string[]) => void
}): ReactNode {
  const name = useId()
  if (question.shape === 'free-text')
    return <TextArea label={revealed(question.question)} value={given[0] ?? ''} onChange={(event) => onChange([event.target.value])} />
  const many = question.shape === 'multi-choice'
  return (
    <Choices label={revealed(question.question)}>
      {question.options.map(({ label, description }, index) => (
        <Choice
          key={index}
          name={name}
          type={many ? 'checkbox' : 'radio'}
          label={revealed(label)}
          hint={description !== label && revealed(description)}
          checked={given.includes(label)}
          onChange={(event) =>
            onChange(many ? [...given.filter((other) => other !== label), ...(event.target.checked ? [label] : [])] : [label])
          }
        />
      ))}
    </Choices>
  )
}

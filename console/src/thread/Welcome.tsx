import { MessageSquare, Sparkles } from 'lucide-react'
import type { ReactNode } from 'react'
import { Button } from '../ui/Button'
import { Empty } from '../ui/Status'
import { HowToUseRealAgents } from '../workspace/HowToShare'

/** The scripted agent goes by the words in capitals. */
const samples = {
  'A whole turn': 'Give me a TOUR of what you can do',
  'An approval': 'APPROVE: npm test',
  'A risky one': 'APPROVE: git push --force origin main',
  'A question': 'ASK: SQLite | Postgres',
  'A service': 'NEED: linear',
  'A file': 'SEND: chart.png',
  'A job': 'JOB: echo Building; sleep 5; echo Done',
}

/** What a thread with no messages shows. */
export function Welcome({ simulated, compose }: { simulated: boolean; compose: (text: string) => void }): ReactNode {
  const tries = Object.entries(samples).map(([name, text]) => (
    <Button key={name} small onClick={() => compose(text)}>
      {name}
    </Button>
  ))
  return (
    <div className="page-scroll">
      {simulated ? (
        <Empty icon={Sparkles} title="This workspace is simulated" action={tries}>
          No real agent runs here. <HowToUseRealAgents /> Until then, send anything or try one of these.
        </Empty>
      ) : (
        <Empty icon={MessageSquare} title="No messages yet">
          Tell the agent what to do.
        </Empty>
      )}
    </div>
  )
}

import '../ui/Code.css'
import { useMutation, useQuery } from '@tanstack/react-query'
import { AppWindow, ChevronDown, ChevronUp } from 'lucide-react'
import { useEffectEvent, useLayoutEffect, useRef, useState, type ReactNode } from 'react'
import { api, ApiError, reply } from '../api/client'
import type { PublishedApp, PartAppView, PartView } from '../api/schema'
import { revealed } from '../lib/text'
import { Button } from '../ui/Button'
import { Loaded } from '../ui/Loaded'
import { toast } from '../ui/toast'
import { openBridge } from './bridge'
import { PartHeader } from './PartHeader'
import { partPath } from './parts'
import { useAsks, type OpenAsk } from './useAsks'

interface AppProps {
  part: PartView
  compose: (text: string) => void
}

export default function AppPart({ part, app, compose }: AppProps & { app: PartAppView }): ReactNode {
  const [open, setOpen] = useState(true)
  const resource = useQuery({
    queryKey: ['app', part.id],
    queryFn: () => reply(api.GET('/v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}/app', partPath(part))),
    staleTime: Infinity,
    meta: { events: [] },
  })
  return (
    <section className="card part" aria-label={`App: ${part.name}`}>
      <PartHeader part={part} icon={AppWindow} detail={`An app from ${revealed(app.connectionName)}`}>
        <Button
          small
          icon={open ? ChevronUp : ChevronDown}
          label={open ? 'Close the app' : 'Open the app'}
          onClick={() => setOpen(!open)}
        />
      </PartHeader>
      {open && <Loaded query={resource}>{(loaded) => <Frame part={part} resource={loaded} compose={compose} />}</Loaded>}
    </section>
  )
}

const firstHeight = 240

function Frame({ part, resource, compose }: AppProps & { resource: PublishedApp }): ReactNode {
  const frame = useRef<HTMLIFrameElement>(null)
  const [height, setHeight] = useState(firstHeight)
  const [reviewing, setReviewing] = useState('')
  const { asks, ask, refusal } = useAsks(part, compose)
  // An app may report its state at every touch, so that waits beneath it until its owner looks.
  const update = asks.find(({ method }) => method === 'ui/update-model-context')
  const asked = asks.find((open) => open !== update || open.id === reviewing)
  const onAsk = useEffectEvent(ask)
  // An app that could resize under a question could move its button under a finger.
  const [heldHeight, setHeldHeight] = useState(height)
  if (!asked && heldHeight !== height) setHeldHeight(height)
  const connect = useEffectEvent((element: HTMLIFrameElement) => openBridge(element, resource, { ask: onAsk, resize: setHeight }))
  useLayoutEffect(() => (frame.current ? connect(frame.current) : undefined), [])
  return (
    <>
      <div className="part-app">
        <iframe
          ref={frame}
          title={part.name}
          src="/v1/app-frame"
          sandbox="allow-scripts allow-forms"
          height={Math.max(heldHeight, asked ? firstHeight : 0, 40)}
          inert={asked !== undefined}
        />
        {asked && <Question key={asked.id} ask={asked} />}
      </div>
      {refusal && (
        <p className="part-note small muted" role="status">
          The app asked for something that was refused. {refusal}
        </p>
      )}
      {update && update !== asked && (
        <div className="part-note cluster">
          <span className="grow small muted">The app has an update for the agent.</span>
          <Button small onClick={() => setReviewing(update.id)}>
            Review
          </Button>
        </div>
      )}
    </>
  )
}

/** It covers the app, which takes no touch meanwhile. */
function Question({ ask }: { ask: OpenAsk }): ReactNode {
  const { mutate, isPending, error } = useMutation({
    mutationFn: ask.perform,
    onSuccess: ask.resolve,
    onError: (failure) => {
      if (failure instanceof ApiError && failure.passing) return
      toast(failure.message, 'danger')
      ask.reject(failure)
    },
    meta: { showsOwnError: true },
  })
  const refusal = error ? 'The gateway did not answer, so it may have happened.' : 'The user did not allow this.'
  return (
    <div className="part-question armed" role="group" aria-label="The app asks">
      <p className="part-name in-order" role="alert">
        {revealed(ask.question)}
      </p>
      <pre className="code in-order" tabIndex={0}>
        {revealed(ask.text)}
      </pre>
      {error && <p className="small muted">{error.message} It may have happened. Trying again does not do it twice.</p>}
      <div className="part-answers">
        <Button disabled={isPending} onClick={() => ask.reject(new Error(refusal))}>
          {error ? 'Give up' : 'Do not allow'}
        </Button>
        <Button variant="primary" busy={isPending} onClick={() => mutate()}>
          {ask.yes}
        </Button>
      </div>
    </div>
  )
}

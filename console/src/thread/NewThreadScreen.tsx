import { ArrowUp, FolderX } from 'lucide-react'
import { useEffect, type ReactNode } from 'react'
import { ownKey } from '../api/credential'
import { href, navigate, threadHref, useParam } from '../lib/location'
import { readStored, useStored, writeStored } from '../lib/stored'
import { addToDraft, newThreadPlace, useDraft } from '../outbox/draft'
import { enqueue, useUnsent, type Unsent } from '../outbox/outbox'
import { onAccepted } from '../outbox/sender'
import { Button, LinkButton } from '../ui/Button'
import { SelectField } from '../ui/Field'
import { Page } from '../ui/Page'
import { Empty, Loading, Notice } from '../ui/Status'
import { HowToShare } from '../workspace/HowToShare'
import { byActivity, useWorkspaces } from '../workspace/workspaces'
import { capabilitiesOf, modeAmong } from './agents'
import { Composer } from './Composer'
import { UnsentPrompt } from './Messages'
import { OthersWaiting } from './OthersWaiting'
import { Pickers, runtimeModes, type Settings } from './Pickers'
import { useHarnesses } from './reads'
import './Transcript.css'
import { UnavailableAgents } from './UnavailableAgents'

/** What was chosen for the draft. It is stored as the draft is, and lasts until the thread starts. */
interface Choices extends Partial<Settings> {
  /** The project's route. */
  to?: string
}

const choicesKey = (): string => ownKey('new-thread')

/** A model belongs to the project that it was chosen in. */
function pick(to: string, change: Partial<Settings>): void {
  const stored = readStored<Choices>(choicesKey())
  writeStored(choicesKey(), { ...stored, to, modelSelection: stored?.to === to ? stored.modelSelection : undefined, ...change })
}

export default function NewThreadScreen(): ReactNode {
  const picked = useStored<Choices>(choicesKey()) ?? {}
  const drafting = useDraft(newThreadPlace) !== null
  const { workspaces, loading, error } = useWorkspaces()
  const projects = workspaces.flatMap(({ environment, projects }) =>
    projects.map((project) => ({ environment, project, to: href('/new', { environment: environment.id, project: project.id }) })),
  )
  const asked = href('/new', { environment: useParam('environment'), project: useParam('project') })
  const chosen = projects.find(({ to }) => to === asked)
  // The default goes into the address, or a busy thread elsewhere could change it under its author.
  const earlier = projects.find(({ to }) => to === picked.to)
  const usual = (earlier ?? projects.find(({ project }) => project === byActivity(workspaces)[0]?.project) ?? projects[0])?.to
  useEffect(() => {
    if (!chosen && !loading && usual) navigate(usual, { replace: true })
  }, [chosen, loading, usual])

  const environmentId = chosen?.environment.id ?? ''
  const chosenTo = chosen?.to
  useEffect(() => {
    if (drafting && chosenTo) pick(chosenTo, {})
  }, [drafting, chosenTo])
  const offer = useHarnesses(environmentId, chosen?.project.id).data
  const agents = offer?.harnesses ?? []
  const modelSelection = (earlier === chosen ? picked.modelSelection : undefined) ?? offer?.modelSelection ?? null
  const can = capabilitiesOf(agents, modelSelection)
  const settings: Settings = {
    runtimeMode: modeAmong(can?.runtimeModes, picked.runtimeMode ?? 'approval-required'),
    interactionMode: modeAmong(can?.interactionModes, picked.interactionMode ?? 'default'),
    modelSelection,
  }
  const usable = agents.filter(({ available }) => available)
  const noAgent = agents.length > 0 && !modelSelection
  const launches = useUnsent().filter(({ launch }) => launch)
  useEffect(
    () =>
      onAccepted(
        ({ environmentId, threadId }, { launch }) =>
          launch && threadId && navigate(threadHref({ environmentId, threadId }), { replace: true }),
      ),
    [],
  )

  function choose(to: string): void {
    pick(to, {})
    navigate(to, { replace: true })
  }

  function edit({ environmentId, launch }: Unsent, text: string): void {
    const to = href('/new', { environment: environmentId, project: launch?.projectId })
    pick(to, {
      runtimeMode: launch?.runtimeMode ?? undefined,
      interactionMode: launch?.interactionMode ?? undefined,
      modelSelection: launch?.modelSelection,
    })
    addToDraft(newThreadPlace, text)
    navigate(to, { replace: true })
  }

  function chooseAgent(instanceId: string): void {
    const models = agents.find((agent) => agent.instanceId === instanceId)?.models ?? []
    const model = models.find(({ isDefault }) => isDefault) ?? models[0]
    pick(asked, { modelSelection: model && { instanceId, model: model.slug } })
  }

  return (
    <>
      <Page title="New thread" back="/threads" actions={<OthersWaiting />}>
        {loading && <Loading />}
        {error && !chosen && <Notice tone="danger">{error.message}</Notice>}
        {!loading && !error && projects.length === 0 && (
          <Empty icon={FolderX} title="There is no project yet" action={<LinkButton to="/environments">See your machines</LinkButton>}>
            <HowToShare />
          </Empty>
        )}
        {chosen && (
          <SelectField
            label="Project"
            hint={chosen.project.workspaceRoot}
            value={chosen.to}
            onChange={(event) => choose(event.target.value)}
          >
            {projects.map(({ environment, project, to }) => (
              <option key={to} value={to}>
                {project.title} · {environment.label}
              </option>
            ))}
          </SelectField>
        )}
        {modelSelection && (
          <SelectField label="Agent" value={modelSelection.instanceId} onChange={(event) => chooseAgent(event.target.value)}>
            {usable.map(({ instanceId, label, host }) => (
              <option key={instanceId} value={instanceId}>
                {label}
                {host !== 'local' && usable.some((other) => other.host === 'local') && ' · in T3 Code'}
              </option>
            ))}
          </SelectField>
        )}
        <UnavailableAgents agents={agents} />
        {settings.runtimeMode !== 'approval-required' && <Notice tone="attention">{runtimeModes[settings.runtimeMode]?.meaning}</Notice>}
        {chosen && chosen.environment.freshness !== 'live' && (
          <Notice tone="attention">That machine is away. The thread starts when it is back, within 24 hours.</Notice>
        )}
        {launches.map((message) => (
          <div key={message.clientRequestId} className="line-unsent">
            <UnsentPrompt message={message} compose={(text) => edit(message, text)} draftAt={newThreadPlace} />
          </div>
        ))}
      </Page>
      <div className="dock">
        <Composer
          placeholder="What should the agent do?"
          blocked={!chosen ? 'A thread needs a project.' : noAgent ? 'No agent can run in this project.' : undefined}
          pictures={can?.pictures ?? true}
          onSend={(draft) => {
            enqueue({
              ...draft,
              environmentId,
              threadId: null,
              launch: { ...settings, modelSelection: settings.modelSelection ?? undefined, projectId: chosen?.project.id ?? '' },
            })
            writeStored(choicesKey(), null)
          }}
          pickers={chosen && <Pickers agents={usable} can={can} settings={settings} onChange={(change) => pick(asked, change)} />}
          buttons={(send) => (
            <Button variant="primary" icon={ArrowUp} label="Start the thread" disabled={!send} onClick={() => send?.('send')} />
          )}
        />
      </div>
    </>
  )
}

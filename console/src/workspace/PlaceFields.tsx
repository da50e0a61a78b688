import type { ReactNode } from 'react'
import { SelectField } from '../ui/Field'
import { byActivity, useWorkspaces } from './workspaces'

export interface Place {
  environmentId: string | null
  projectId?: string | null
  threadId: string | null
}

interface PlaceFieldsProps {
  place: Place
  onChange: (place: Place) => void
  required?: boolean
}

/** Chooses a machine, and a thread on it. */
export function PlaceFields({ place: { environmentId, threadId }, onChange, required }: PlaceFieldsProps): ReactNode {
  const { workspaces } = useWorkspaces()
  const threads = byActivity(workspaces.filter(({ environment }) => environment.id === environmentId))
  const chooseThread = (id: string): void =>
    onChange({ environmentId, threadId: id || null, projectId: threads.find(({ thread }) => thread.id === id)?.thread.projectId ?? null })
  return (
    <>
      <SelectField
        label="Machine"
        required={required}
        value={environmentId ?? ''}
        onChange={(event) => onChange({ environmentId: event.target.value || null, projectId: null, threadId: null })}
      >
        <option value="">None</option>
        {workspaces.map(({ environment }) => (
          <option key={environment.id} value={environment.id}>
            {environment.label}
          </option>
        ))}
      </SelectField>
      <SelectField label="Thread" required={required} value={threadId ?? ''} onChange={(event) => chooseThread(event.target.value)}>
        <option value="">None</option>
        {threads.map(({ thread, project }) => (
          <option key={thread.id} value={thread.id}>
            {thread.title} · {project?.title}
          </option>
        ))}
      </SelectField>
    </>
  )
}

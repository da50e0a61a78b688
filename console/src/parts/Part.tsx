import './Part.css'
import { lazy, Suspense, type ReactNode } from 'react'
import type { PartView } from '../api/schema'
import { FilePart } from './FilePart'
import { JobPart } from './JobPart'

const AppPart = lazy(() => import('./AppPart'))

interface PartProps {
  part: PartView
  machineAway: boolean
  compose: (text: string) => void
}

export function Part({ part, machineAway, compose }: PartProps): ReactNode {
  if (part.job) return <JobPart part={part} job={part.job} machineAway={machineAway} />
  if (!part.app) return part.type === 'attachment' && <FilePart part={part} />
  return (
    <Suspense>
      <AppPart part={part} app={part.app} compose={compose} />
    </Suspense>
  )
}

import './Part.css'
import type { ReactNode } from 'react'
import type { PartView } from '../api/schema'
import { Nothing, onDemand } from '../ui/onDemand'
import { FilePart } from './FilePart'
import { JobPart } from './JobPart'

const AppPart = onDemand(() => import('./AppPart'), Nothing)

interface PartProps {
  part: PartView
  machineAway: boolean
  compose: (text: string) => void
}

export function Part({ part, machineAway, compose }: PartProps): ReactNode {
  if (part.job) return <JobPart part={part} job={part.job} machineAway={machineAway} />
  if (!part.app) return part.type === 'attachment' && <FilePart part={part} />
  return <AppPart part={part} app={part.app} compose={compose} />
}

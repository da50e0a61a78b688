import { Trash2, type LucideIcon } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { api } from '../api/client'
import { refreshQueries } from '../api/queryClient'
import type { PartView } from '../api/schema'
import { revealed } from '../lib/text'
import { Button } from '../ui/Button'
import { FormDialog } from '../ui/Dialog'
import { partPath } from './parts'

interface PartHeaderProps {
  part: PartView
  icon: LucideIcon
  detail: ReactNode
  /** A job that has not ended cannot be deleted. */
  inUse?: boolean
  children?: ReactNode
}

export function PartHeader({ part, icon: Icon, detail, inUse, children }: PartHeaderProps): ReactNode {
  const [deleting, setDeleting] = useState(false)
  const name = revealed(part.name)
  async function remove(): Promise<void> {
    await api.DELETE('/v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}', partPath(part))
    refreshQueries('parts')
  }
  return (
    <header>
      <Icon className="muted" />
      <div className="grow">
        <p className="part-name one-line in-order">{name}</p>
        <p className="small muted one-line">{detail}</p>
      </div>
      {children}
      {!inUse && <Button small icon={Trash2} label={`Delete ${name}`} onClick={() => setDeleting(true)} />}
      {deleting && (
        <FormDialog title={`Delete ${name}?`} action="Delete" destructive onSubmit={remove} onClose={() => setDeleting(false)}>
          <p>It leaves this thread and the gateway. Nothing on the machine is touched.</p>
        </FormDialog>
      )}
    </header>
  )
}

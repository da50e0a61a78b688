import './Dialog.css'
import { Dialog as Base } from '@base-ui/react/dialog'
import { useMutation } from '@tanstack/react-query'
import { X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useRequestId } from '../api/useRequestId'
import { Button } from './Button'
import { Copyable } from './Copy'
import { Notice } from './Status'

interface DialogProps {
  title: string
  onClose: () => void
  wide?: boolean
  /** A press outside leaves it open. */
  sticky?: boolean
  children: ReactNode
}

/** Open for as long as it is rendered. On a phone it is a sheet. */
export function Dialog({ title, onClose, wide, sticky, children }: DialogProps): ReactNode {
  return (
    <Base.Root open onOpenChange={() => onClose()} disablePointerDismissal={sticky}>
      <Base.Portal>
        <Base.Backdrop className="backdrop" />
        <Base.Popup className={`dialog${wide ? ' dialog-wide' : ''}`}>
          <Base.Title className="dialog-title">{title}</Base.Title>
          <div className="dialog-body stack">{children}</div>
          <div className="dialog-close">
            <Button icon={X} label="Close" onClick={onClose} />
          </div>
        </Base.Popup>
      </Base.Portal>
    </Base.Root>
  )
}

interface FormDialogProps extends DialogProps {
  /** The button's words. */
  action: string
  destructive?: boolean
  /** If it fails, the dialog stays open and says why. The next press has the same id, which a create must send. */
  onSubmit: (form: FormData, clientRequestId: string) => Promise<unknown>
  /** For a dialog that its result replaces. */
  staysOpen?: boolean
}

/** Asks for fields, or only for a yes. */
export function FormDialog({ action, destructive, onSubmit, staysOpen, children, ...dialog }: FormDialogProps): ReactNode {
  const withRequestId = useRequestId()
  const mutationFn = (form: FormData): Promise<unknown> => withRequestId((id) => onSubmit(form, id))
  // What was typed may be a key, so the cache does not keep it.
  const submit = useMutation({ mutationFn, gcTime: 0, meta: { showsOwnError: true } })
  return (
    <Dialog {...dialog}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault()
          if (!submit.isPending) submit.mutate(new FormData(event.currentTarget), { onSuccess: staysOpen ? undefined : dialog.onClose })
        }}
      >
        {children}
        {submit.error && <Notice tone="danger">{submit.error.message}</Notice>}
        <div className="dialog-actions">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" variant={destructive ? 'destructive' : 'primary'} busy={submit.isPending}>
            {action}
          </Button>
        </div>
      </form>
    </Dialog>
  )
}

/** Shows a new secret. A stray tap outside does not close it, since the gateway cannot show it again. */
export function SecretDialog({
  values,
  ...dialog
}: Pick<DialogProps, 'title' | 'onClose'> & { values: Record<string, string> }): ReactNode {
  return (
    <Dialog {...dialog} sticky>
      {Object.entries(values).map(([name, value]) => (
        <div key={name}>
          <p className="small muted">{name}</p>
          <Copyable text={value} label={`Copy the ${name.toLowerCase()}`} />
        </div>
      ))}
      <Notice tone="attention">Copy it now. It is shown only this once.</Notice>
      <div className="dialog-actions">
        <Button variant="primary" onClick={dialog.onClose}>
          I have saved it
        </Button>
      </div>
    </Dialog>
  )
}

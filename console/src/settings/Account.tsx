import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { api } from '../api/client'
import { credential } from '../api/credential'
import { useEnvironments } from '../api/queries'
import { RunningJobs } from '../environments/RunningJobs'
import { saveFile } from '../lib/saveFile'
import { plural } from '../lib/text'
import { forgetAccount } from '../signin/session'
import { Button } from '../ui/Button'
import { FormDialog } from '../ui/Dialog'
import { TextField } from '../ui/Field'
import { List, Row } from '../ui/List'
import { Section } from '../ui/Page'
import { toast } from '../ui/toast'

const confirmation = 'delete'

async function deleteAccount(form: FormData): Promise<void> {
  const typed = form.get('confirmation')
  if (typeof typed !== 'string' || typed.trim().toLowerCase() !== confirmation) throw new Error(`Type "${confirmation}" to confirm.`)
  await api.POST('/v1/account/deletion', { body: { accountId: credential()?.userId ?? '' } })
  await forgetAccount()
  toast('Your account has been deleted.')
}

export function Account(): ReactNode {
  const [read, setRead] = useState(0)
  const [deleting, setDeleting] = useState(false)
  const environmentIds = useEnvironments().data?.map(({ id }) => id) ?? []
  const download = useMutation({
    mutationFn: async () => {
      setRead(0)
      const { exportArchive } = await import('./exportArchive')
      saveFile(`agent-controller-export-${new Date().toISOString().slice(0, 10)}.zip`, await exportArchive(setRead))
    },
  })
  return (
    <Section title="Your account">
      <List>
        <Row
          title="Export"
          detail={download.isPending ? `${plural(read, 'item')} so far` : 'Every record and file, without secrets, as a ZIP.'}
        >
          <Button small busy={download.isPending} onClick={() => download.mutate()}>
            Download
          </Button>
        </Row>
        <Row title="Delete the account" detail="With all that the gateway holds on it.">
          <Button small variant="destructive" onClick={() => setDeleting(true)}>
            Delete
          </Button>
        </Row>
      </List>
      {deleting && (
        <FormDialog
          title="Delete your account?"
          action="Delete for good"
          destructive
          onSubmit={deleteAccount}
          onClose={() => setDeleting(false)}
        >
          <p>Your machines, controllers and browsers are cut off at once, and your history and files are erased. This cannot be undone.</p>
          <p>
            Jobs are stopped. Your agents keep running, and their threads stay on your machine. If you pay for a plan, cancel it where you
            bought it.
          </p>
          <RunningJobs environmentIds={environmentIds} />
          <TextField name="confirmation" label={`Type "${confirmation}" to confirm`} autoComplete="off" autoCapitalize="none" required />
        </FormDialog>
      )}
    </Section>
  )
}

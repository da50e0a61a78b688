import { useQuery } from '@tanstack/react-query'
import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, reply } from '../api/client'
import { useOneUse } from '../api/oneUse'
import { useSession } from '../api/queries'
import { Button } from '../ui/Button'
import { Copyable } from '../ui/Copy'
import { Dialog } from '../ui/Dialog'
import { Loaded } from '../ui/Loaded'
import { QRCode } from '../ui/QRCode'
import { Empty, Notice } from '../ui/Status'
import { Time } from '../ui/Time'
import { HowToGetHTTPS } from './Reach'

export function AddPhoneDialog({ onClose }: { onClose: () => void }): ReactNode {
  const made = useOneUse((clientRequestId) => reply(api.POST('/v1/sign-in-links', { body: { clientRequestId } })))
  const linkId = made.data?.link.id ?? ''
  const { data: link, dataUpdatedAt } = useQuery({
    queryKey: ['signInLink', linkId],
    queryFn: async () => (await reply(api.GET('/v1/sign-in-links/{linkId}', { params: { path: { linkId } } }))).link,
    enabled: linkId !== '',
    refetchInterval: 15_000,
  })
  const onlyHere = useSession().data?.gateway.reach === 'loopback'
  const another = (
    <Button small onClick={made.refetch}>
      New link
    </Button>
  )

  function body({ url, code, link: { expiresAt } }: NonNullable<typeof made.data>): ReactNode {
    if (link?.usedAt)
      return (
        <Empty icon={CircleCheck} title="It is signed in" action={another}>
          Add the page to its home screen, and turn on push in Settings there.
        </Empty>
      )
    if (Date.parse(expiresAt) < dataUpdatedAt)
      return (
        <Notice tone="attention" action={another}>
          That link has expired.
        </Notice>
      )
    return (
      <>
        {onlyHere ? (
          <Notice tone="attention">
            A phone cannot reach this gateway yet: it answers only on its own machine. Start it again with <code>--lan</code> for your home
            network, or with <code>--tailscale</code> or <code>--public-url URL</code> for anywhere.
          </Notice>
        ) : (
          <QRCode text={url} label="QR code of the sign-in link" />
        )}
        <p className="small muted">
          Whoever opens this link can do all that you can. It works once, and expires <Time at={expiresAt} />.
        </p>
        <Copyable text={url} label="Copy the link" />
        <p className="small muted">
          An app on an iPhone's home screen needs a sign-in of its own. There, type <code className="block">{code}</code>
        </p>
        {!onlyHere && url.startsWith('http:') && <HowToGetHTTPS needing="On a phone, push and the microphone need" />}
      </>
    )
  }

  return (
    <Dialog title="Add a phone" onClose={onClose}>
      <Loaded query={made}>{body}</Loaded>
    </Dialog>
  )
}

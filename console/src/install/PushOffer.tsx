import { X } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { Link } from 'wouter'
import { useStored } from '../lib/stored'
import { pushSupported, subscriptionKey } from '../settings/pushSubscription'
import { Button } from '../ui/Button'
import { Nothing, onDemand } from '../ui/onDemand'
import { Notice } from '../ui/Status'
import { dismissOffer, inHomeScreenApp, inIOSBrowser, useOfferDismissed } from './ios'

const TurnOnPushDialog = onDemand(() => import('../settings/TurnOnPushDialog'), Nothing)

const dismiss = <Button small icon={X} label="Dismiss the tip about push" onClick={dismissOffer} />

/** The next step towards push on an iPhone or iPad, for the board. */
export function PushOffer(): ReactNode {
  if (useOfferDismissed()) return null
  if (inHomeScreenApp && pushSupported) return <TurnOn />
  if (!inIOSBrowser) return null
  return (
    <Notice tone="info" action={dismiss}>
      {isSecureContext ? (
        <>
          To get a push when an agent needs you, <Link to="/install">add this to your Home Screen</Link>.
        </>
      ) : (
        <>
          This address is plain HTTP, so you get no push when an agent needs you. <Link to="/install">See what you can do</Link>
        </>
      )}
    </Notice>
  )
}

function TurnOn(): ReactNode {
  const subscribed = useStored<string>(subscriptionKey()) !== null
  const [asking, setAsking] = useState(false)
  if (subscribed) return null
  const actions = (
    <>
      <Button small variant="primary" onClick={() => setAsking(true)}>
        Turn on push
      </Button>
      {dismiss}
    </>
  )
  return (
    <>
      <Notice tone="info" action={actions}>
        Hear when an agent needs you.
      </Notice>
      {asking && <TurnOnPushDialog onClose={() => setAsking(false)} />}
    </>
  )
}

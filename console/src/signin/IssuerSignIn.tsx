import { useMutation } from '@tanstack/react-query'
import { useEffect, type ReactNode } from 'react'
import { retryPassing } from '../api/client'
import type { AuthConfigReply } from '../api/schema'
import { navigate, useParam } from '../lib/location'
import { Button } from '../ui/Button'
import { Notice } from '../ui/Status'
import { clerkPage, leaveForIssuer, returnFromIssuer } from './issuer'

/** The button that leaves for the issuer, which also finishes the sign-in when the browser is back. */
export function IssuerSignIn({ config, onOwnRoute }: { config: AuthConfigReply; onOwnRoute: boolean }): ReactNode {
  const state = useParam('state')
  const grant = useParam('grant')
  const error = useParam('error')
  const meta = { showsOwnError: true }
  const leaving = useMutation({ mutationFn: () => leaveForIssuer(config, onOwnRoute ? '/' : location.hash.slice(1) || '/'), meta })
  const returning = useMutation({
    mutationFn: returnFromIssuer,
    onSuccess: (back) => navigate(back, { replace: true }),
    retry: retryPassing,
    scope: { id: 'sign-in' },
    meta,
  })
  const { mutate: finish } = returning
  useEffect(() => {
    if (onOwnRoute && state) finish({ state, grant, error })
  }, [onOwnRoute, state, grant, error, finish])
  const failure = leaving.error ?? returning.error
  return (
    <div className="stack sign-in-issuer">
      {failure && <Notice tone="danger">{failure.message}</Notice>}
      <Button variant="primary" busy={leaving.isPending || returning.isPending} onClick={() => leaving.mutate()}>
        Continue with {config.oidc.issuer ? new URL(config.oidc.issuer).hostname : 'Clerk'}
      </Button>
      {failure && config.clerk.enabled && (
        <a className="small" href={`${clerkPage}#out`}>
          Sign out of Clerk, to use another account
        </a>
      )}
    </div>
  )
}

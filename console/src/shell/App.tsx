import { useEffect, type ReactNode } from 'react'
import { useRoute } from 'wouter'
import { useCredential } from '../api/credential'
import { onDemand } from '../ui/onDemand'
import { useTheme } from '../ui/theme'
import { Crash } from './Crash'
import { Shell } from './Shell'

const SignIn = onDemand(() => import('../signin/SignInScreen'))

export function App(): ReactNode {
  const credential = useCredential()
  const [signingIn] = useRoute('/sign-in')
  const theme = useTheme()
  useEffect(() => {
    document.documentElement.dataset.theme = theme
  }, [theme])
  return <Crash>{credential && !signingIn ? <Shell key={credential.secret} /> : <SignIn />}</Crash>
}

import { useEffect, useState, type ComponentType, type ReactNode } from 'react'
import { Loading } from './Status'

/** As React's lazy, which keeps its fallback up for 300 ms however soon the code has come. A failure goes to the nearest error boundary. */
export function onDemand<Props extends object>(load: () => Promise<{ default: ComponentType<Props> }>): ComponentType<Props> {
  let known: { default: ComponentType<Props> } | undefined
  return function OnDemand(props: Props): ReactNode {
    const [loaded, setLoaded] = useState(known)
    useEffect(() => {
      if (loaded) return
      load().then(
        (module) => setLoaded((known = module)),
        (error: Error) =>
          setLoaded(() => {
            throw error
          }),
      )
    }, [loaded])
    return loaded ? <loaded.default {...props} /> : <Loading />
  }
}

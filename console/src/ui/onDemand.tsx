import { useEffect, useState, type ComponentType, type ReactNode } from 'react'
import { Loading } from './Status'

/** For a dialog or an extra, whose place should stay empty until it has come. */
export const Nothing = (): ReactNode => null

/** As React's lazy, which keeps its fallback up for 300 ms however soon the code has come. A failure goes to the nearest error boundary. */
export function onDemand<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
  Meanwhile: ComponentType<NoInfer<Props>> = () => <Loading />,
): ComponentType<Props> {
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
    return loaded ? <loaded.default {...props} /> : <Meanwhile {...props} />
  }
}

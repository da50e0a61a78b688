import './Code.css'
import { useLayoutEffect, useRef, type ReactNode } from 'react'
import { LongText } from './LongText'

/** With toEnd, it follows the end until its reader scrolls up. */
export function Scrolling({ label, text, toEnd = false }: { label: string; text: string; toEnd?: boolean }): ReactNode {
  const box = useRef<HTMLPreElement>(null)
  const following = useRef(toEnd)
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo({ top: box.current.scrollHeight })
  }, [text])
  return (
    <pre
      ref={box}
      className="code in-order"
      role="group"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = scrollHeight - scrollTop - clientHeight < 8
      }}
    >
      <LongText text={text} />
    </pre>
  )
}

import type { ReactNode } from 'react'
import { revealed } from '../lib/text'
import { Markdown } from '../ui/Markdown'

/** A plan that waits for approval. It loads on demand, since Markdown would double the first screen. */
export default function Plan({ text }: { text: string }): ReactNode {
  return <Markdown text={revealed(text)} />
}

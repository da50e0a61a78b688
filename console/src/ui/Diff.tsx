import './Diff.css'
import { parsePatch } from 'diff'
import { useMemo, type ReactNode } from 'react'
import { revealed } from '../lib/text'
import { LongText } from './LongText'

interface Line {
  text: string
  number?: number
}

interface File {
  name: string
  lines: Line[]
}

/** Header lines that say no more than the file's name does. */
const onlyNames = /^(diff --git |index \w+\.\.\w+|(new|deleted) file mode 100644$|--- |\+\+\+ |$)/

function parsed(text: string): File[] {
  return parsePatch(text).map(({ oldFileName = '', newFileName = '', hunks }) => {
    const from = oldFileName.replace(/^a\//, '')
    const to = newFileName.replace(/^b\//, '')
    return {
      name: from === '/dev/null' ? `${to} (new)` : to === '/dev/null' ? `${from} (deleted)` : from === to ? to : `${from} → ${to}`,
      lines: hunks.flatMap(({ newStart, lines }): Line[] => {
        let number = newStart
        return [
          { text: `@@ from line ${newStart}` },
          ...lines.map((line) => ({ text: line, number: /^[-\\]/.test(line) ? undefined : number++ })),
        ]
      }),
    }
  })
}

/** Someone who approves a diff must see all of it. So one that the parser refuses, or skips part of, is shown as it came. */
function filesOf(text: string): File[] {
  const all = text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => ({ text: line }))
  const count = (lines: Line[]): number => lines.filter((line) => !onlyNames.test(line.text)).length
  try {
    const files = parsed(text)
    if (files.every(({ lines }) => lines.length > 0) && count(files.flatMap(({ lines }) => lines)) === count(all)) return files
  } catch {
    // Agents write diffs loosely.
  }
  return [{ name: '', lines: all }]
}

const kinds: Record<string, string> = { '+': 'diff-added success', '-': 'diff-removed danger', '@': 'muted' }

/** A unified diff. Long lines wrap, so that nothing hides beyond the edge. */
export function Diff({ text }: { text: string }): ReactNode {
  const files = useMemo(() => filesOf(revealed(text).replaceAll('\r\n', '\n')), [text])
  return files.map(({ name, lines }, index) => (
    <figure key={index} className="diff">
      {name && (
        <figcaption>
          <span className="grow">{name}</span>
          <span className="success toned">+{lines.filter((line) => line.text.startsWith('+')).length}</span>
          <span className="danger toned">−{lines.filter((line) => line.text.startsWith('-')).length}</span>
        </figcaption>
      )}
      {lines.map((line, at) => (
        <div key={at} className={`diff-line ${kinds[line.text.charAt(0)] ?? ''}`} data-number={line.number}>
          <span className="in-order">
            <LongText text={line.text} />
          </span>
        </div>
      ))}
    </figure>
  ))
}

// Chromium lays out a paragraph in time that grows with the square of its changes of font, as between Chinese and spaces.
// An empty box makes it start afresh, and changes neither the look nor what is copied.
import './LongText.css'
import { Fragment, memo, type ReactNode } from 'react'

/** A piece ends after a space where there is one, and never before an accent or within an emoji. */
const piece = /[^]{1000,1200}?\s|[^]{1,1200}(?:[\p{M}\p{Emoji_Modifier}]|\u200d[^]|(?<=\u200d)[^]){0,30}/gu

export const piecesOf = (text: string): string[] => text.match(piece) ?? []

export const Seam = (): ReactNode => <span className="seam" />

/** Text of any length, from an agent or a person. */
export const LongText = memo(function LongText({ text }: { text: string }): ReactNode {
  return piecesOf(text).map((piece, index) => (
    <Fragment key={index}>
      {index > 0 && <Seam />}
      {piece}
    </Fragment>
  ))
})

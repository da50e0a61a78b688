// The second half of a double tap would press whatever the first has put under the finger, or press one button twice.

/** Nobody sees a change and answers it this quickly. */
const withinMs = 400
const withinPx = 30

/**
 * Makes the whole page ignore it. A tap elsewhere, a later one and the keyboard act at once, and text is still selected.
 * A control that is meant to be pressed over and over has data-repeats.
 */
export function ignoreDoubleTaps(): void {
  let last = { x: 0, y: 0, at: -Infinity }
  let suspect: PointerEvent | undefined

  function begin(press: PointerEvent): void {
    const soon = press.timeStamp - last.at < withinMs
    const near = Math.hypot(press.clientX - last.x, press.clientY - last.y) < withinPx
    const repeats = press.target instanceof Element && press.target.closest('[data-repeats]')
    suspect = soon && near && !repeats ? press : undefined
    if (suspect && press.pointerType !== 'mouse') press.stopPropagation()
  }

  /** The system counts a mouse's clicks, by its owner's settings. A key's click has a count of 0. */
  const isSecond = ({ detail }: MouseEvent): boolean => suspect !== undefined && detail > (suspect.pointerType === 'mouse' ? 1 : 0)

  function hide(event: MouseEvent): void {
    if (isSecond(event)) event.stopPropagation()
  }

  function finish(click: MouseEvent): void {
    if (isSecond(click)) {
      click.stopPropagation()
      click.preventDefault()
    } else if (click.detail > 0) {
      last = { x: click.clientX, y: click.clientY, at: click.timeStamp }
    }
    suspect = undefined
  }

  addEventListener('pointerdown', begin, { capture: true })
  addEventListener('mousedown', hide, { capture: true })
  addEventListener('mouseup', hide, { capture: true })
  addEventListener('click', finish, { capture: true })
}

// Prints figures, and asserts none of them.
import { button, expect, messages, test } from './fixtures'
import { test as inWorkshop } from './workshop'

const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)].toFixed(1)

/** Each rate has a stretch of the list that has not been shown before. */
async function printFrames(page, scroller, name) {
  const browser = await page.context().newCDPSession(page)
  for (const [rate, from] of [
    [1, 0.5],
    [4, 0.9],
  ]) {
    await browser.send('Emulation.setCPUThrottlingRate', { rate })
    const frames = await scroller.evaluate(async (list, from) => {
      list.scrollTop = list.scrollHeight * from
      const times = []
      for (let frame = 0; frame < 620; frame++) {
        list.scrollTop -= 50
        times.push(await new Promise(requestAnimationFrame))
      }
      return times.slice(20).map((time, index) => time - times[index + 19])
    }, from)
    const late = frames.filter((gap) => gap > 25).length
    console.log(
      `${name} at 3,000 px/s, CPU slowed ${rate} times: p50 ${percentile(frames, 0.5)} ms, p95 ${percentile(frames, 0.95)} ms, ${late} of ${frames.length} late`,
    )
  }
}

test('JavaScript before the board shows', async ({ page, gateway, open }) => {
  await gateway.block('Waiting', 'EDIT')
  await open('/')
  await page.reload()
  await expect(button(page, 'Allow')).toBeVisible()
  const scripts = await page.evaluate(() =>
    performance.getEntriesByType('resource').flatMap(({ name }) => (name.endsWith('.js') ? [name] : [])),
  )
  for (const encoding of ['gzip', 'br']) {
    const replies = await Promise.all(scripts.map((url) => fetch(url, { method: 'HEAD', headers: { 'Accept-Encoding': encoding } })))
    console.log(
      `JavaScript before the board, ${encoding}: ${(replies.reduce((sum, reply) => sum + Number(reply.headers.get('content-length')), 0) / 1000).toFixed(0)} KB`,
    )
  }
})

test('scrolling through 5,000 messages', async ({ page, gateway, open }) => {
  await gateway.prompt('CHATTY5000')
  await expect.poll(async () => (await gateway.commands('agent_prompt'))[0].status).toBe('completed')
  await open(gateway.threadRoute())
  await expect(async () => {
    await messages(page).evaluate((list) => list.scrollTo(0, 0))
    await expect(page.getByText('The start of the thread')).toBeInViewport({ timeout: 100 })
  }).toPass({ intervals: [0] })

  await printFrames(page, messages(page), 'Frame')
})

inWorkshop('scrolling through a diff of 20,000 lines', async ({ page, gateway, workshop, open }) => {
  const source = (word) =>
    Array.from({ length: 10_000 }, (_, index) =>
      index % 5 ? `  const item${index} = await ${word}(queue, { attempts: ${index}, label: 'upload' })\n` : `  // ${word} ${index}\n`,
    ).join('')
  // Lines in common keep removed and added ones side by side, as in a real change.
  const spaced = (text) => text.replace(/\/\/ \w+ (\d+)\n/g, '$&  // Part $1\n')
  workshop.commitFirst({ 'big.ts': spaced(source('send')) })
  workshop.write({ 'big.ts': spaced(source('retry')) })
  await workshop.connect()
  await workshop.start('Hello')
  await open(gateway.threadRoute() + '&pane=changes')
  const file = page.getByRole('link', { name: /big.ts/ })
  await expect(page.getByRole('listitem').filter({ has: file })).toContainText('+10,000−10,000')
  const began = Date.now()
  await file.click()
  const lines = page.getByRole('region', { name: 'Lines' })
  // Playwright's own wait looks only twice a second.
  await expect.poll(() => lines.locator('mark').count(), { intervals: [10] }).toBeGreaterThan(0)
  console.log(`A diff of 20,000 lines opens in ${Date.now() - began} ms`)
  await printFrames(page, lines, 'Frame of a diff')
})

test('300 KB of Chinese in one paragraph', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await page.evaluate(() => {
    window.longestTask = 0
    new PerformanceObserver((tasks) => {
      window.longestTask = Math.max(window.longestTask, ...tasks.getEntries().map(({ duration }) => duration))
    }).observe({ type: 'longtask' })
  })
  await gateway.prompt('ECHO' + ' 一个很长的段落'.repeat(14_000) + ' 完')
  await expect(page.locator('.markdown')).toContainText('完')
  console.log(`Longest task, showing it as a prompt and as a reply: ${await page.evaluate(() => window.longestTask)} ms`)
})

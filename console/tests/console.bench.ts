// Prints figures, and asserts none of them.
import { button, expect, messages, test } from './fixtures'

const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)].toFixed(1)

test('JavaScript before the inbox shows', async ({ page, gateway, open }) => {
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
      `JavaScript before the inbox, ${encoding}: ${(replies.reduce((sum, reply) => sum + Number(reply.headers.get('content-length')), 0) / 1000).toFixed(0)} KB`,
    )
  }
})

test('scrolling through 5,000 messages', async ({ page, context, gateway, open }) => {
  await gateway.prompt('CHATTY5000')
  await expect.poll(async () => (await gateway.commands('agent_prompt'))[0].status).toBe('completed')
  await open(gateway.threadRoute())
  await expect(async () => {
    await messages(page).evaluate((list) => list.scrollTo(0, 0))
    await expect(page.getByText('The start of the thread')).toBeInViewport({ timeout: 100 })
  }).toPass({ intervals: [0] })

  const browser = await context.newCDPSession(page)
  for (const rate of [1, 4]) {
    await browser.send('Emulation.setCPUThrottlingRate', { rate })
    const frames = await messages(page).evaluate(async (list) => {
      list.scrollTop = list.scrollHeight / 2
      const times = []
      for (let frame = 0; frame < 620; frame++) {
        list.scrollTop -= 50
        times.push(await new Promise(requestAnimationFrame))
      }
      return times.slice(20).map((time, index) => time - times[index + 19])
    })
    const late = frames.filter((gap) => gap > 25).length
    console.log(
      `Frame at 3,000 px/s, CPU slowed ${rate} times: p50 ${percentile(frames, 0.5)} ms, p95 ${percentile(frames, 0.95)} ms, ${late} of ${frames.length} late`,
    )
  }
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

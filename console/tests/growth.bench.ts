// Prints how long screens take to show at two sizes, and asserts none of it.
import { execFileSync } from 'node:child_process'
import { appendFileSync, cpSync } from 'node:fs'
import { join } from 'node:path'
import { button, expect, test } from './fixtures'
import { pane, test as inWorkshop } from './workshop'

/** Times something until it is on the screen, with the page's own share of the work. */
async function timed(page, name, act, shown) {
  const browser = await page.context().newCDPSession(page)
  await browser.send('Performance.enable', { timeDomain: 'threadTicks' })
  const began = Date.now()
  await act()
  // Playwright's own wait looks only twice a second.
  await expect.poll(() => shown.count(), { intervals: [20], timeout: 60_000 }).toBeGreaterThan(0)
  const took = Date.now() - began
  const { metrics } = await browser.send('Performance.getMetrics')
  const metric = (wanted) => metrics.find(({ name }) => name === wanted).value
  const elements = await page.locator('*').count()
  console.log(`  ${name}: ${took} ms, of which the page worked ${(metric('TaskDuration') * 1000).toFixed(0)}; ${elements} elements`)
  await browser.detach()
}

test.use({ settings: { USER_WRITE_RATE_LIMIT: '0', CONNECTOR_WRITE_RATE_LIMIT: '0' } })

const goTo = (page, route) => () => page.evaluate((route) => (location.hash = route), route)

test('screens with 100 and 1,000 threads', async ({ page, gateway, open }) => {
  test.setTimeout(300_000)
  let made = 0
  for (const threads of [100, 1000]) {
    await page.goto('about:blank')
    for (; made < threads; made++) await gateway.launch(`Task ${made}.`, `ECHO errand ${made}`)
    await expect
      .poll(async () => (await gateway.call('GET', '/v1/board')).counts.ready, { timeout: 60_000 })
      .toBeGreaterThanOrEqual(threads)
    console.log(`${threads} threads`)
    await open('/settings')
    for (const [name, route, shown] of [
      ['the board', '/', page.getByText(`errand ${threads - 1}`)],
      ['the list of threads', '/threads', page.locator('main').getByText(`Task ${threads - 1}.`)],
      ['a search, with the index to build', '/search?q=errand', page.locator('mark')],
      ['away mode', '/away', page.getByRole('heading', { name: /Away/ })],
    ]) {
      await goTo(page, '/settings')() // which shows none of these
      await expect(page.getByRole('heading', { level: 1 })).toHaveText('Settings')
      await timed(page, name, goTo(page, route), shown)
    }
  }
})

for (const [module, changed] of [
  ['golang.org/x/sys', 200],
  ['modernc.org/libc', 2000],
] as const) {
  inWorkshop(`screens with ${changed} changed files of ${module}`, async ({ page, gateway, workshop, open }) => {
    inWorkshop.setTimeout(300_000)
    cpSync(execFileSync('go', ['list', '-m', '-f', '{{.Dir}}', module], { encoding: 'utf8' }).trim(), workshop.folder, { recursive: true })
    execFileSync('chmod', ['-R', 'u+w', workshop.folder])
    for (const args of ['init', '-c core.compression=1 add .', '-c gc.auto=0 commit -qm Begin']) workshop.git(...args.split(' '))
    await workshop.connect()
    await workshop.start('Hello')
    const paths = workshop.git('ls-files', '-z').split('\0').slice(0, changed)
    for (const path of paths) appendFileSync(join(workshop.folder, path), '// edit\n')
    console.log(`${changed} changed files of ${module}`)
    await open(gateway.threadRoute())
    const inPane = (name) => goTo(page, `${gateway.threadRoute()}&pane=${name}`)
    const file = pane(page).getByText(paths[1], { exact: true })
    await timed(page, 'the changes', inPane('changes'), file)
    await timed(page, 'a diff', () => file.click(), page.getByText('// edit'))
    await timed(page, 'the files', inPane('files'), pane(page).getByText('go.mod'))
    await timed(page, 'what can be shipped', inPane('ship'), page.getByText(/^Commit [\d,]+ files$/))
    const message = page.getByLabel('Commit message')
    await timed(page, 'typing 20 letters of a commit message', () => message.pressSequentially('Twenty letters typed'), message)
    await timed(page, 'the checkpoints', inPane('undo'), pane(page).getByText(/Before/))
    await timed(
      page,
      'what a restore would do',
      () =>
        pane(page)
          .getByText(/Before/)
          .first()
          .click(),
      button(page, 'Restore'),
    )
  })
}

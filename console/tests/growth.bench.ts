// Prints how long screens take to show at two sizes, and asserts none of it.
import { execFileSync } from 'node:child_process'
import { appendFileSync, cpSync } from 'node:fs'
import { join } from 'node:path'
import { button, card, chooseFromMenu, composer, expect, messages, test } from './fixtures'
import { pane, test as inWorkshop } from './workshop'

/** Times something until it is on the screen, with the page's own share of the work. */
async function timed(page, name, act, shown) {
  const browser = await page.context().newCDPSession(page)
  await browser.send('Performance.enable', { timeDomain: 'threadTicks' })
  const began = Date.now()
  await act()
  // Playwright's own wait looks only twice a second.
  await expect.poll(() => shown.count(), { intervals: [10], timeout: 60_000 }).toBeGreaterThan(0)
  const took = Date.now() - began
  const { metrics } = await browser.send('Performance.getMetrics')
  const metric = (wanted) => metrics.find(({ name }) => name === wanted).value
  const elements = await page.locator('*').count()
  console.log(`  ${name}: ${took} ms, of which the page worked ${(metric('TaskDuration') * 1000).toFixed(0)}; ${elements} elements`)
  await browser.detach()
}

/** Waits until a control can be pressed, which for some is a moment after they appear, and returns the press. */
async function ready(control) {
  await control.click({ trial: true })
  return () => control.dispatchEvent('click')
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

test('screens with 20 and 200 standing rules', async ({ page, gateway, open }) => {
  let made = 0
  for (const rules of [20, 200]) {
    await page.goto('about:blank')
    // The last one is made on a card.
    for (; made < rules - 1; made++) await gateway.call('POST', '/v1/approval-rules', { command: `make target${made}`, effect: 'allow' })
    const title = `Checks ${rules}`
    await gateway.block(title, `APPROVE: make check${rules}`)
    console.log(`${rules} rules`)
    await open('/')
    const offer = card(page, title).getByRole('button', { name: /^Always allow/ })
    await timed(page, 'what a rule would cover', await ready(offer), page.getByText(/answers 1 waiting request now/))
    const allow = button(page.getByRole('dialog'), 'Always allow')
    await timed(page, 'making it, until it has answered', await ready(allow), page.getByText('Allowed by your rule'))
    made++
    await timed(page, 'the list of rules', goTo(page, '/rules'), page.getByText('make target0', { exact: true }))
  }
})

/** Puts a Go module in the workshop's repository, and returns its files. */
function commitModule(workshop, module) {
  cpSync(execFileSync('go', ['list', '-m', '-f', '{{.Dir}}', module], { encoding: 'utf8' }).trim(), workshop.folder, { recursive: true })
  execFileSync('chmod', ['-R', 'u+w', workshop.folder])
  for (const args of ['config --global core.compression 1', 'config --global gc.auto 0']) workshop.git(...args.split(' '))
  workshop.commitFirst({})
  return workshop.git('ls-files', '-z').split('\0')
}

function edit(folder, paths) {
  for (const path of paths) appendFileSync(join(folder, path), '// edit\n')
}

for (const [module, changed] of [
  ['golang.org/x/sys', 200],
  ['modernc.org/libc', 2000],
] as const) {
  inWorkshop(`review and undo with ${changed} changed files of ${module}`, async ({ page, gateway, workshop, open }) => {
    const paths = commitModule(workshop, module).slice(0, changed)
    await workshop.connect()
    await workshop.start('Hello')
    edit(workshop.folder, paths)
    console.log(`${changed} changed files of ${module}`)
    await open(gateway.threadRoute())
    const inPane = (name) => goTo(page, `${gateway.threadRoute()}&pane=${name}`)
    const file = pane(page).getByText(paths[1], { exact: true })
    await timed(page, 'the changes', inPane('changes'), file)
    await timed(page, 'a diff', await ready(file), page.getByText('// edit'))
    const source = pane(page).getByText('go.mod')
    await timed(page, 'the files', inPane('files'), source)
    await timed(page, 'a file', await ready(source), page.getByText(`module ${module}`))
    const checkpoint = pane(page).getByText(/Before/)
    await timed(page, 'the checkpoints', inPane('undo'), checkpoint)
    await timed(page, 'what a restore would do', await ready(checkpoint), button(page, 'Restore'))
    await timed(page, 'the restore', await ready(button(page, 'Restore')), pane(page).getByText(/^Restored:/))
  })

  inWorkshop(`worktrees and shipping with ${changed} changed files of ${module}`, async ({ page, gateway, workshop, open }) => {
    const paths = commitModule(workshop, module).slice(0, changed)
    await workshop.addAgent('second') // a stand-in cannot fork, so another takes the prompt
    await workshop.connect()
    console.log(`${changed} changed files of ${module}`)
    const ownWorktree = page.getByRole('switch', { name: /Work in its own worktree/ })
    const reply = messages(page).getByText('I heard: Hello')
    await open('/new')
    await ownWorktree.check()
    await composer(page).fill('Hello')
    await timed(page, 'a thread in a new worktree, until its reply', await ready(button(page, 'Start the thread')), reply)
    const [{ id: threadId, worktreePath }] = (await workshop.snapshot()).threads
    const route = gateway.threadRoute({ environmentId: workshop.environmentId, threadId })

    edit(worktreePath, paths)
    await page.reload() // a read of the folder may have begun before the edits
    await reply.waitFor()
    const commit = page.getByText(/^Commit [\d,]+ files$/)
    const outcome = (text) => page.getByRole('status', { name: 'The latest Git command' }).getByText(text)
    await timed(page, 'what can be shipped', goTo(page, `${route}&pane=ship`), commit)
    const message = page.getByLabel('Commit message')
    await timed(page, 'typing 20 letters of a commit message', () => message.pressSequentially('Twenty letters typed'), message)
    await timed(page, 'the commit', await ready(commit), outcome('Committed'))
    await timed(page, 'a push', await ready(button(page, 'Push')), outcome('Pushed'))
    await button(page, 'Merge into main…').click()
    await timed(page, 'a merge', await ready(button(page.getByRole('dialog'), 'Merge')), outcome('Merged'))

    await goTo(page, route)()
    await button(page, 'Fork or try again').click()
    await timed(page, 'the dialog for a fork', await ready(page.getByRole('menuitem')), ownWorktree)
    await ownWorktree.check()
    const fork = await ready(button(page, 'Try again'))
    const forkAndLeave = async () => {
      await fork()
      await page.waitForURL((url) => !url.hash.includes(threadId))
    }
    await timed(page, 'a fork in its own worktree, until its reply', forkAndLeave, reply)

    await chooseFromMenu(page, 'Thread actions', 'Archive')
    await page.getByRole('checkbox', { name: /Also remove its worktree/ }).check()
    const archive = button(page.getByRole('dialog'), 'Archive')
    await timed(page, 'archiving it with that worktree', await ready(archive), page.getByText('This thread is gone'))
  })
}

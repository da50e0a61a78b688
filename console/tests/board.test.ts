import { button, card, chooseFromMenu, expect } from './fixtures'
import { inspect } from './inspect'
import { group, minutesFromNow, row, test } from './machine'

test.use({ command: ['serve'], deviceScaleFactor: Number(process.env.SCREENSHOT_SCALE ?? 1) })

const board = (gateway) => gateway.call('GET', '/v1/board')
const stateOf = (gateway, title) => expect.poll(async () => (await board(gateway)).threads.find((row) => row.title === title)?.state)
const numbered = (name, count) => Array.from({ length: count }, (_, index) => `${name} ${index + 1}`)
const changed = (additions, deletions) => ({ checkout: { git: true, changed: { files: 3, additions, deletions } } })
const codex = { modelSelection: { instanceId: 'codex', model: 'gpt' } }
const failure = (lastError) => ({ session: { status: 'error', lastError } })

test('30 threads on two machines are triaged @phone @firefox', async ({ page, gateway, addMachine, open }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  const server = await addMachine('Server', 'billing')
  const either = (index) => (index % 2 ? server : laptop)
  for (const [index, title] of numbered('Checks', 3).entries()) await either(index).ask(title, 'npm test', { summary: 'Run the tests' })
  await server.ask('Release', 'git push --force origin main')
  await laptop.thread('Migration', 'error', failure('The database refused the connection.'))
  await server.thread('Upgrade', 'error', failure('The agent exited.'))
  for (const [index, title] of numbered('Feature', 10).entries())
    await either(index).thread(title, 'completed', { reply: 'It works.\nThe details follow.', branch: 'feature', ...changed(120, 14) })
  for (const [index, title] of numbered('Refactor', 7).entries())
    await either(index).thread(title, 'running', { doing: 'go test', ...codex })
  await server.thread('Stuck', 'running', { silentSince: minutesFromNow(-12) })
  for (const [index, title] of numbered('Old', 6).entries()) await either(index).thread(title, null)
  await expect.poll(async () => (await board(gateway)).threads).toHaveLength(30)

  await open('/')
  await expect(page.getByText('4 need you · 2 failed · 10 ready · 8 working')).toBeVisible()
  await expect(page.locator('.board-heading h2')).toHaveText(['Failed', 'Ready', 'Working', 'Idle'])
  for (const title of numbered('Checks', 3)) await expect(card(page, title)).toBeInViewport({ ratio: 1 })
  await expect(card(page, 'Checks 2').getByTitle('billing · main · Claude Code · Server')).toBeVisible()
  await inspect(page, 'board-cards', card(page, 'Checks 1'))

  await button(card(page, 'Checks 1'), '3 identical…').click()
  await inspect(page, 'identical', button(page, 'Allow all 3'))
  await button(page, 'Allow all 3').click()
  for (const title of numbered('Checks', 3)) await expect(card(page, title).getByRole('status')).toHaveText('Allowed')
  await button(card(page, 'Release'), 'Decline').click()
  await expect(page.getByRole('article')).toHaveCount(0)
  const decisions = (await gateway.commands('approval_response')).map(({ intent }) => intent.decision)
  expect(decisions).toEqual(['accept', 'accept', 'accept', 'decline'])
  await expect(page.getByText('2 failed · 10 ready · 12 working', { exact: true })).toBeVisible()

  await expect(row(page, 'Feature 2')).toContainText(/Ready <1m\s*It works\.\s*billing.*\+120 −14/)
  await expect(row(page, 'Refactor 1')).toContainText(/Working <1m\s*go test.*Codex/)
  await expect(row(page, 'Stuck')).toContainText('Silent 12m')
  await inspect(page, 'board-rows', row(page, 'Migration').getByText('The database refused the connection.'))
  await row(page, 'Migration').getByRole('link').click()
  await stateOf(gateway, 'Migration').toBe('idle')
  await page.getByRole('link', { name: 'Back' }).click()
  await button(page, 'Mark as seen: Upgrade').click()
  await expect(group(page, 'Failed')).toHaveCount(0)
  await button(page, 'Mark all as seen').click()
  await expect(page.getByText('12 working', { exact: true })).toBeVisible()
  expect((await board(gateway)).counts).toEqual({ needsYou: 0, failed: 0, ready: 0, working: 12 })
  await expect(page.getByText('Nothing needs you')).toHaveCount(0)
})

test('a morning’s board has a row for each state @firefox', async ({ page, addMachine, open }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  const server = await addMachine('Server', 'billing')
  await laptop.ask('Retry failed uploads', 'npm test -- upload', {}, { branch: 'retry' })
  await server.thread('Move invoices to Postgres', 'error', { ...failure('The database refused the connection.'), ...codex })
  await laptop.thread('Fix the flaky test', 'completed', { reply: 'It was a race in the queue.', branch: 'flaky', ...changed(42, 7) })
  await server.thread('Upgrade the SDK', 'running', { doing: 'Editing src/client.ts', branch: 'sdk', ...codex, ...changed(118, 96) })
  await laptop.thread('Add a dark theme', 'running', { doing: 'npm run build', branch: 'theme', usage: { costUsd: 1.2 } })
  await open('/')
  await inspect(page, 'board', page.getByText('1 needs you · 1 failed · 1 ready · 2 working'))
})

test('the board says that nothing needs you only when that is true @phone', async ({ page, gateway, addMachine, open }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  const nothing = page.getByText('Nothing needs you')
  await open('/')
  await expect(nothing).toBeVisible()
  for (const [state, words] of [
    ['running', 'Working'],
    ['error', 'Failed'],
  ]) {
    await laptop.thread('Task', state)
    await expect(row(group(page, words), 'Task')).toContainText(words)
    await expect(nothing).toHaveCount(0)
  }
  await expect(row(page, 'Task')).not.toContainText('Laptop')
  await button(page, 'Mark as seen: Task').click()
  await expect(nothing).toBeVisible()

  await page.route('**/v1/board*', (route) => route.fulfill({ status: 503, json: { error: { code: 'busy', message: 'Try later.' } } }))
  const place = await laptop.thread('Task', 'running', { turn: { turnId: '2' } })
  await expect(page.getByText('the board could not be read')).toBeVisible()
  await expect(nothing).toHaveCount(0)
  await page.unrouteAll()

  await laptop.send('event', { kind: 'workspace', workspace: { health: 'ready', hosts: [{ host: 'local', health: 'stopped' }] } })
  await expect(row(page, 'Task')).toContainText(/Was working.*May be out of date/)
  await laptop.thread('Task', 'completed', { turn: { turnId: '2' } })
  await gateway.call(
    'POST',
    '/v1/intents',
    { ...place, clientRequestId: 'for-later', deliverWithinSeconds: 600, intent: { type: 'agent_prompt', text: 'Go on' } },
    { Authorization: `Bearer ${gateway.token}`, Prefer: 'respond-async' },
  )
  await inspect(page, 'board-offline', row(page, 'Task').getByText('Waiting for its machine'))
})

test('a turn that ends on an open thread is seen only once the page is visible @phone', async ({ page, gateway, addMachine, open }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  const place = await laptop.thread('Task', 'running')
  await open(gateway.threadRoute(place))
  await expect(button(page, 'Interrupt')).toBeVisible()
  await laptop.thread('Task', 'completed')
  await stateOf(gateway, 'Task').toBe('idle')

  const hide = (hidden) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, 'hidden', { value: hidden, configurable: true })
      document.dispatchEvent(new Event('visibilitychange'))
    }, hidden)
  await hide(true)
  await laptop.thread('Task', 'completed', { turn: { turnId: '2' } })
  await stateOf(gateway, 'Task').toBe('ready')
  await hide(false)
  await stateOf(gateway, 'Task').toBe('idle')
})

test('rows stay where they are under a finger @phone', async ({ page, addMachine, open }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  await laptop.thread('Lower', 'running')
  await laptop.thread('Upper', 'running')
  await open('/')
  await row(page, 'Lower').hover()
  const before = await row(page, 'Lower').boundingBox()
  await page.mouse.down()
  await laptop.thread('Lower', 'error')
  await laptop.ask('Newcomer', 'npm test')
  await expect(page.getByText('1 needs you · 1 failed')).toBeVisible()
  await expect(row(page, 'Lower')).toContainText('Failed')
  expect(await row(page, 'Lower').boundingBox()).toEqual(before)
  await page.mouse.move(1, 1)
  await page.mouse.up()
  await expect(row(group(page, 'Failed'), 'Lower')).toBeVisible()
  await expect(card(page, 'Newcomer')).toBeVisible()
})

test('a browser’s pins move to the account, once @phone', async ({ page, gateway, addMachine, open }) => {
  const place = await (await addMachine('Laptop', 'uploader')).thread('Task', null)
  const storedPins = () => page.evaluate(() => Object.keys(localStorage).filter((key) => key.includes('.pin.')))
  await open('/')
  await page.evaluate(({ environmentId, threadId }) => {
    const { userId } = JSON.parse(localStorage['agent-controller.credential'])
    for (const name of [`${environmentId} gone`, `${environmentId} ${threadId}`])
      localStorage[`agent-controller.${userId}.pin.${name}`] = JSON.stringify(name)
  }, place)
  await page.reload()
  await expect(row(page, 'Task').getByRole('img', { name: 'Pinned' })).toBeVisible()
  await expect.poll(storedPins).toEqual([])
  await open(gateway.threadRoute(place))
  await chooseFromMenu(page, 'Thread actions', 'Unpin')
  await expect.poll(async () => (await board(gateway)).threads[0].pinned).toBeUndefined()
})

test('a card says what is unusual, and identical risky ones take a second press @phone', async ({ page, gateway, addMachine }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  for (const title of ['One', 'Two']) await laptop.ask(title, 'git push --force')
  await laptop.ask('Outside', 'git push --force', { outsideSandbox: true })
  await laptop.ask('Keys', '.env', { requestKind: 'file-change', diff: '@@ -0,0 +1 @@\n+KEY=hunter2\n' })
  // Only a sign-in without the admin scope has a credential file withheld.
  const { secret } = await gateway.call('POST', '/v1/tokens', { label: 'Phone', scopes: ['read', 'send', 'approve'] })
  await page.goto(gateway.url)
  await page.getByLabel('Sign-in link, code or API token').fill(secret)
  await button(page, 'Sign in').click()
  await expect(card(page, 'Outside')).toContainText('This runs outside the agent’s sandbox.')
  await expect(card(page, 'Keys')).toContainText('This changes a credential file.')
  await expect(card(page, 'Keys')).not.toContainText('hunter2')
  await button(card(page, 'One'), '2 identical…').click()
  await expect(button(page, 'Allow all 2…')).toBeVisible()
  await laptop.ask('Latecomer', 'git push --force')
  await expect(page.getByText('5 need you')).toBeVisible()
  await button(page, 'Allow all 2…').dblclick()
  await expect(button(page, 'Yes, allow all 2')).toBeVisible()
  expect(await gateway.commands('approval_response')).toEqual([])
  await button(page, 'Yes, allow all 2').click()
  await expect.poll(async () => (await gateway.inbox()).map((item) => item.threadTitle)).toEqual(['Outside', 'Keys', 'Latecomer'])
})

test('a file is named from its thread’s folder, and one elsewhere in full @phone', async ({ page, addMachine, open }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  const elsewhere = ['/code/uploader-keys/id', '/code/uploader/../id', '/code/uploader//etc/hosts', '/etc/hosts']
  await laptop.ask('Files', ['/code/uploader/src/retry.ts', ...elsewhere].join('\n'), {
    requestKind: 'file-change',
    root: '/code/uploader',
  })
  await open('/')
  await expect(card(page, 'Files').getByText(/retry.ts/)).toHaveText(['src/retry.ts', ...elsewhere].join('\n'))
})

test('usage is shown as reported, and a limited thread continues when it resets', async ({ page, gateway, addMachine, open }) => {
  const laptop = await addMachine('Laptop', 'uploader')
  const reportedAt = minutesFromNow(-5)
  const allowances = [
    { name: '5 hours', usedPercent: 100, resetsAt: minutesFromNow(90), reportedAt },
    { name: '7 days', usedPercent: 64, resetsAt: minutesFromNow(-1), reportedAt },
  ]
  const agent = { instanceId: 'claude-code', displayName: 'Claude Code', host: 'local', enabled: true, installed: true, status: 'ready' }
  laptop.catalogue = { providers: [{ ...agent, models: [], allowances }] }
  const usage = { inputTokens: 1_240_000, outputTokens: 18_000, contextTokens: 84_000, contextLimit: 200_000, costUsd: 3.1 }
  const place = await laptop.thread('Limited', 'error', { usage, turn: { limit: { resetsAt: minutesFromNow(90) } } })
  const silent = await laptop.thread('Unreported', 'error', { turn: { limit: {} } })
  const continuation = async () =>
    (await gateway.call('GET', `/v1/t3/environments/${place.environmentId}/threads/limited/continuation`)).continuation

  await open('/')
  await inspect(page, 'board-limit', row(page, 'Limited').getByText(/Limited until/))
  await expect(row(page, 'Unreported')).toContainText('did not say when')
  await button(page, 'Continue when it resets').click()
  await expect(row(page, 'Limited')).toContainText('Continues at')
  await open(`/schedule?id=${(await continuation()).scheduleId}`)
  await inspect(page, 'continuation', button(page, 'Delete'))
  await expect(page.getByRole('main').getByRole('button')).toHaveText(['Delete'])

  await open(gateway.threadRoute(place))
  await button(page, 'Do not continue').click()
  await inspect(page, 'thread-limit', button(page, 'Continue when it resets'))
  expect(await continuation()).toBeNull()
  await button(page, 'Tokens 1.2M in, 18K out · Context 42% · $3.10').click()
  await inspect(page, 'usage', page.getByRole('group', { name: '5 hours' }).getByText('100% used'))
  await expect(page.getByRole('group', { name: '7 days' })).toContainText('Not reported since')
  await expect(page.getByRole('dialog')).not.toContainText(/64|cached/)
  await open(gateway.threadRoute(silent))
  await expect(page.getByText('did not say when')).toBeVisible()
  await expect(page.locator('.usage-bar')).toHaveCount(0)
  await open('/environments')
  await inspect(page, 'machine-allowances', page.getByText('100% used'))
})

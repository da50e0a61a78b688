// What a screen shows is so, and what was written is not lost.
import { button, card, chooseFromMenu, composer, expect, messages, pathOf, send, sent, test } from './fixtures'
import { inspect } from './inspect'

async function goOffline(page, context) {
  await expect(page.getByLabel('Model')).toBeVisible()
  await context.setOffline(true)
  await expect(page.getByText(/Offline since/)).toBeVisible()
}

test('a new thread keeps all its choices through a reload, and only until it starts @phone', async ({ page, gateway, open }) => {
  const [mode, permissions, model] = ['Mode', 'Permissions', 'Model'].map((name) => page.getByLabel(name, { exact: true }))
  await open('/new')
  await mode.selectOption('Plan')
  await permissions.selectOption('Auto-edit')
  const another = await model.locator('option:not(:checked):enabled').first().getAttribute('value')
  await model.selectOption(another)
  await composer(page).fill('Think first')
  await page.reload()
  await expect(model).toHaveValue(another)
  await button(page, 'Start the thread').click()
  await expect(page.getByText('You said: Think first')).toBeVisible()
  const [{ threadId }] = await gateway.commands('agent_prompt')
  expect((await gateway.call('GET', pathOf({ ...gateway.place, threadId }))).thread).toMatchObject({
    interactionMode: 'plan',
    runtimeMode: 'auto-accept-edits',
    modelSelection: { model: 'scripted-mini' },
  })
  await open('/new')
  await expect(permissions).toHaveValue('approval-required')
})

test('what was written offline for a thread that is archived meanwhile is kept @phone', async ({ page, context, gateway, open }) => {
  await open(gateway.threadRoute())
  await goOffline(page, context)
  await send(page, 'Too late')
  await composer(page).fill('Half a thought')
  await gateway.call('POST', `${pathOf(gateway.place)}/archive`, {})
  await context.setOffline(false)
  await expect(page.getByText('This thread is gone')).toBeVisible()
  await expect(sent(page, 'Too late').getByRole('status')).toHaveText(/Failed|Not sent/)
  await inspect(page, 'thread-gone', sent(page, 'Half a thought'))
  await button(sent(page, 'Too late'), 'Edit').click()
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('New thread')
  await expect(composer(page)).toHaveValue('Too late')
})

test('a message that is refused with its machine gone can be found @phone', async ({ page, context, gateway, open }) => {
  await open(gateway.threadRoute())
  await goOffline(page, context)
  await send(page, 'Too late')
  await open('/')
  await gateway.call('POST', `/v1/t3/environments/${gateway.place.environmentId}/archive`)
  await context.setOffline(false)
  await expect(page.getByText('A message could not be sent')).toBeVisible()
  await open('/threads')
  await page.getByRole('region', { name: 'Not sent' }).getByRole('link', { name: 'Too late' }).click()
  await expect(page.getByText('This thread is gone')).toBeVisible()
  await button(sent(page, 'Too late'), 'Edit').click()
  await expect(composer(page)).toHaveValue('Too late')
})

test.describe('with no limit on writes', () => {
  test.use({ settings: { USER_WRITE_RATE_LIMIT: '0' } })

  test('a prompt shows its true state after 100 later commands @phone', async ({ page, gateway, open }) => {
    await gateway.prompt('SLOW')
    await open(gateway.threadRoute())
    const state = sent(page, 'SLOW').getByRole('status')
    await expect(state).toHaveText('Delivered')
    for (let count = 0; count < 105; count++) await gateway.call('PATCH', pathOf(gateway.place), { title: `Name ${count}` })
    await gateway.intend({ type: 'session_control', action: 'interrupt' })
    await expect(state).toHaveText('Cancelled')
    await page.reload()
    await expect(state).toHaveText('Cancelled')
  })
})

test('quiet hours that failed to save are not shown @phone', async ({ page, open }) => {
  await open('/settings?view=notifications')
  await Promise.all([
    page.waitForResponse(/settings\/notifications/),
    page.getByRole('switch', { name: 'Quiet hours', exact: true }).click(),
  ])
  await page.route('**/v1/settings/notifications', (route) => (route.request().method() === 'PUT' ? route.abort() : route.continue()))
  await page.getByLabel('Until').fill('06:30')
  await expect(page.getByLabel('Until')).toHaveValue('07:00')
})

test('Activity says what was allowed, answered and switched @phone', async ({ page, gateway, open }) => {
  await gateway.block('Tests', 'APPROVE: make check')
  await gateway.block('Choice', 'ASK: tea | coffee')
  const [approval, question] = await gateway.inbox()
  await gateway.call('POST', `${pathOf(approval)}/approvals/${approval.key}`, { decision: 'accept' })
  const [{ id, question: asked }] = question.questions
  await gateway.call('POST', `${pathOf(question)}/user-input/${question.key}`, { answers: { [id]: 'tea' } })
  await gateway.call('POST', `${pathOf(gateway.place)}/settings`, { interactionMode: 'plan', runtimeMode: 'auto-accept-edits' })
  await open('/activity?view=commands')
  for (const name of ['Allow: make check', `${asked} → tea`, 'Switch to Auto-edit, Plan'])
    await expect(page.getByRole('link', { name })).toBeVisible()
})

test('a hold names the device that sent it @phone', async ({ page, gateway, open }) => {
  const { device, secret } = await gateway.call('POST', '/v1/devices', { label: 'Kitchen dial', profile: 'power-controller' })
  const intent = { type: 'shell_input', command: 'rm -rf build' }
  await gateway.call('POST', '/v1/device/intents', { ...gateway.place, intent }, { 'x-device-id': device.id, 'x-device-secret': secret })
  await open('/')
  await expect(card(page, /^Held/)).toContainText('Sent by Kitchen dial')
})

test('a job’s newest output is in view, and putting its thread or machine away warns of it @phone', async ({ page, gateway, open }) => {
  await gateway.prompt('CHATTY30')
  await open(gateway.threadRoute())
  await send(
    page,
    'JOB: for n in 1 2 3 4; do for m in 0 1 2 3 4 5 6 7 8 9; do echo line $n$m; /bin/sleep 0.1; done; done; while [ -e notes.md ]; do /bin/sleep 0.1; done',
    /Send|Queue/,
  )
  await button(page, 'Approve').click()
  const output = page.getByLabel('The end of its output')
  await expect(output).toContainText('line 49')
  await expect(output).toBeInViewport({ ratio: 1 })
  await expect.poll(() => output.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)).toBeLessThan(8)

  const warning = page.getByRole('dialog').getByText(/^1 running job will be stopped: for n in/)
  await open('/settings?view=privacy')
  await button(page, 'Delete').click()
  await expect(warning).toBeVisible()
  await open('/environments')
  await page.getByRole('button', { name: /actions/i }).click()
  await page.getByRole('menuitem', { name: 'Archive' }).click()
  await expect(warning).toBeVisible()
  await gateway.prompt('SLOW')
  await open(gateway.threadRoute())
  await chooseFromMenu(page, 'Thread actions', 'Archive')
  await expect(warning).toBeVisible()
  await inspect(page, 'thread-archive-working', page.getByText('Its agent is working, and will be stopped.'))
  await button(page, 'Archive').click()
  await expect(page.getByText('This thread is gone')).toBeVisible()
})

test('a long paragraph is laid out in pieces, and stays whole @desktop', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  // The shorter one is parsed as Markdown.
  for (const repeats of [3000, 10_000]) {
    const text = `ECHO${repeats}` + ' 汉字 段落👩‍💻'.repeat(repeats)
    await gateway.prompt(text)
    const reply = messages(page)
      .locator('.markdown p')
      .filter({ hasText: `ECHO${repeats}` })
    await expect.poll(async () => (await reply.textContent()) === text).toBe(true)
    const pieces = await reply.evaluate((paragraph) => [...paragraph.childNodes].map((node) => node.textContent.length))
    expect(Math.max(...pieces)).toBeLessThan(2000)
  }
})

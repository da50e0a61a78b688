import { button, chooseFromMenu, composer, expect, messages, send, sent, test } from './fixtures'

const state = (page, text) => sent(page, text).getByRole('status')

test('a declined command is not drawn like one that ran', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  const step = (text) => page.locator('.line-step').filter({ hasText: text })
  await send(page, 'APPROVE: git push --force')
  await button(page, 'Decline').click()
  await expect(step('git push --force')).toContainText('Declined')
  await send(page, 'APPROVE: npm test')
  await button(page, 'Allow').click()
  await expect(step('npm test')).toContainText(/Done · exit 0 · .*3 passing/s)
})

test("a watched turn's steps come with no read of the thread or its history", async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await send(page, 'TOIL')
  const step = (number) => page.locator('.line-step').filter({ hasText: `npm test -- part${number}` })
  await expect(step(1)).toContainText('Done')
  await expect(step(2)).toBeVisible()
  const reads = []
  await page.route(/\/(threads\/[^/]+|messages)(\?|$)/, (route) => reads.push(route.request().url()))
  await expect(step(2)).toContainText(/Done.*3 passing/s)
  await expect(step(3)).toBeVisible()
  expect(reads).toEqual([])
})

test('a step that ends while the history is being read does not run for ever', async ({ page, gateway, open }) => {
  const step = (id, status) => ({ id, role: 'tool', kind: 'command', text: `make ${id}`, offset: 0, createdAt: '', turnId: '', status })
  let history = [...'abcdefg'].map((id) => step(id, id === 'b' ? 'running' : 'completed'))
  let held = Promise.resolve()
  const limits = []
  await page.route(/\/messages\?/, async (route) => {
    const limit = Number(new URL(route.request().url()).searchParams.get('limit'))
    const json = { messages: history.slice(-limit), nextCursor: limit < history.length ? 'earlier' : null }
    limits.push(limit)
    await held
    await route.fulfill({ json })
  })
  const sockets = []
  await page.routeWebSocket(/events/, (socket) => {
    sockets.push(socket)
    socket.connectToServer().onMessage((message) => message.includes('message.updated') || socket.send(message))
  })
  const watched = page.waitForResponse(/\/watch$/)
  await open(gateway.threadRoute())
  await watched
  const threadId = new URLSearchParams(gateway.threadRoute().split('?')[1]).get('id')
  const tell = (type, event) => sockets.at(-1).send(JSON.stringify({ event: 't3.thread.event', data: { type, threadId, event } }))
  const line = (id) => page.locator('.line-step').filter({ hasText: `make ${id}` })
  const noText = { messageId: '', offset: 0, text: '', streaming: false, sequence: 0 }
  const nextRead = async () => {
    const before = limits.length
    tell('command.updated', undefined)
    await expect.poll(() => limits.length).toBeGreaterThan(before)
    return limits.at(-1)
  }
  tell('message.updated', { ...noText, steps: 'before' })
  await expect.poll(nextRead).toBeLessThan(history.length)

  let release
  held = new Promise((resolve) => (release = resolve))
  await nextRead()
  const changes = { since: 'before', changed: [step('b', 'completed')], added: [step('h', 'completed')] }
  history = [...history.with(1, changes.changed[0]), ...changes.added, step('i', 'completed')]
  tell('message.updated', { ...noText, steps: 'after', changes })
  await expect(line('b')).toContainText('Done')
  await line('b').evaluate((shown) => {
    window.states = []
    new MutationObserver(() => window.states.push(shown.textContent)).observe(shown, {
      subtree: true,
      childList: true,
      characterData: true,
    })
  })
  release()
  await expect(line('i')).toBeVisible()
  await expect(line('b')).toContainText('Done')
  expect((await page.evaluate(() => window.states)).join()).not.toContain('Running')
})

test('a reply streams in as Markdown, with its plan, steps and diff @firefox', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await expect(page.getByText('This workspace is simulated')).toBeVisible()
  await page.evaluate(() => {
    const seen = (window.seen = new Set())
    new MutationObserver(() => seen.add(document.querySelector('.line-reply .markdown')?.textContent)).observe(document.body, {
      subtree: true,
      childList: true,
      characterData: true,
    })
  })
  await send(page, 'TOUR')
  await expect(button(page, 'View changes')).toBeInViewport()
  expect(await page.evaluate(() => window.seen.size), 'the states that the reply went through').toBeGreaterThan(3)
  await expect(page.locator('.line-reply')).toHaveCount(1)
  await expect(messages(page).getByRole('table')).toBeVisible()
  await expect(messages(page).locator('.hljs-keyword').first()).toBeVisible()
  await messages(page).evaluate((list) => list.scrollTo(0, 0))
  await expect(messages(page).getByRole('checkbox', { name: 'Done', exact: true })).toHaveCount(3)
  await expect(messages(page).locator('summary', { hasText: 'npm test' })).toBeVisible()
  await button(page, 'Go to the newest message').click()
  await button(page, 'View changes').click()
  await expect(page.getByRole('dialog').locator('figcaption')).toContainText(['src/retry.ts (new)', 'src/upload.ts'])
})

test("a reply's marker for controllers never shows, not even in part @desktop", async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await expect(page.getByText('This workspace is simulated')).toBeVisible()
  await page.evaluate(() => {
    const seen = (window.seen = new Set())
    const note = () => seen.add(document.querySelector('.line-reply .markdown')?.textContent)
    new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true })
  })
  await gateway.prompt('ECHO STREAM all is well\n\n<!-- AC_FOLLOWUPS: ["one", "two", "three", "four"] -->')
  await expect(state(page, 'ECHO')).toContainText('Done')
  await expect(page.locator('.line-reply .markdown')).toHaveText('ECHO STREAM all is well')
  expect(await page.evaluate(() => [...window.seen].join())).not.toContain('<!--')
})

test('a hostile reply stays text', async ({ page, gateway, open }) => {
  const lure = `${gateway.url}/lure`
  const fetched = []
  page.on('request', (request) => request.url().includes('lure') && fetched.push(request.url()))
  const hostile = [
    '<script>window.ran = 1</script>',
    `<img src="${lure}" onerror="window.ran = 1"> <iframe src="${lure}"></iframe> <style>body { display: none }</style>`,
    `![pixel](${lure}.png) ![far](http://console.test/lure.png)`,
    '[one](javascript:window.ran=1) [two]( JaVaScRiPt&colon;window.ran=1) [three](data:text/html,x) <javascript:window.ran=1>',
    `[four](#/login) [five](//console.test) [six](${gateway.url.toUpperCase()}#/login) [fine](https://console.test/page)`,
    '```diff\n@@ -1,2 +1,2 @@\n\\ No newline at end of file\n```',
    '```diff\ndiff --git a/run b/run\nold mode 100644\nnew mode 100755\n--- a/run\n+++ b/run\n@@ -1 +1 @@\n-a\n+b\n```',
    '```"><svg onload="window.ran=1">\n</code><svg onload="window.ran = 1">\n```',
  ].join('\n\n')
  const place = await gateway.launch('<img src=lure onerror=window.ran=1>', `ECHO\n\n${hostile}`)
  await open(gateway.threadRoute(place))
  const reply = page.locator('.line-reply .markdown')
  await expect(reply).toContainText('<script>window.ran = 1</script>')
  await expect(reply.getByRole('figure')).toContainText(['No newline', 'new mode 100755'])
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('<img src=lure onerror=window.ran=1>')
  await expect(reply.locator('script, img, iframe, style, svg:not(.lucide)')).toHaveCount(0)
  expect(await reply.getByRole('link').evaluateAll((links) => links.map((link) => `${link.href} ${link.rel}`))).toEqual([
    'http://console.test/lure.png noopener noreferrer',
    'https://console.test/page noopener noreferrer',
  ])
  await reply.getByText('one', { exact: true }).dispatchEvent('click')

  const wideTable = '|a'.repeat(700) + '|\n' + '|-'.repeat(700) + '|\n' + 'a\n'.repeat(700)
  for (const bomb of ['['.repeat(50_000), '> '.repeat(5000) + 'deep', '- '.repeat(5000) + 'é', wideTable]) {
    await gateway.prompt(`ECHO\n\n${bomb}`, place)
    await expect(page.locator('.markdown-plain', { hasText: bomb.slice(0, 40) })).toBeAttached()
  }
  await send(page, 'Still here?', /Send|Queue/)
  await expect(page.getByText('You said: Still here?')).toBeVisible()
  expect(await page.evaluate(() => window.ran)).toBeUndefined()
  expect(fetched).toEqual([])
  expect((await page.request.get(gateway.url)).headers()['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  )
})

test('messages queue, can be cancelled or steered, and show their true state', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await send(page, 'SLOW work')
  await expect(state(page, 'SLOW work')).toHaveText('Delivered')
  await send(page, 'Never mind', 'Queue')
  await send(page, 'Then FAIL', 'Queue')
  await expect(state(page, 'Then FAIL')).toHaveText('Queued')
  await button(sent(page, 'Never mind'), 'Cancel').click()
  await expect(state(page, 'Never mind')).toHaveText('Cancelled')
  await send(page, 'Use tabs', 'Steer')
  await expect(state(page, 'Use tabs')).toHaveText('Delivered · steered')
  await button(page, 'Interrupt').click()
  await expect(state(page, 'SLOW work')).toHaveText('Cancelled')
  await expect(state(page, 'Then FAIL')).toHaveText('Failed')
  await expect(sent(page, 'Then FAIL')).toContainText('The scripted agent failed')
  expect((await gateway.said('assistant')).join()).not.toContain('Never mind')

  await gateway.intend({ type: 'shell_input', command: 'git push' })
  await expect(state(page, 'git push')).toHaveText('Held')
  await button(sent(page, 'git push'), 'Cancel').click()
  await expect(state(page, 'git push')).toHaveText('Cancelled')
  await send(page, 'SLOW again')
  await expect(state(page, 'SLOW again')).toHaveText('Delivered')
  await chooseFromMenu(page, 'Thread actions', 'Stop the agent')
  await button(page, 'Stop').click()
  await expect(state(page, 'SLOW again')).toHaveText('Cancelled')
})

test("the pickers show the thread's real mode, and a message keeps it @phone", async ({ page, gateway, open }) => {
  await open('/threads')
  await page.getByRole('link', { name: 'full access' }).click()
  await expect(page.getByLabel('Permissions')).toHaveValue('full-access')
  await send(page, 'One')
  await expect(page.getByText('in full-access mode. You said: One')).toBeVisible()
  await page.getByLabel('Permissions').selectOption('Auto-edit')
  await expect(page.getByLabel('Permissions')).toHaveValue('full-access')
  await button(page, 'Switch').click()
  await send(page, 'Two')
  await expect(page.getByText('in auto-accept-edits mode. You said: Two')).toBeVisible()
  await expect(page.getByLabel('Permissions')).toHaveValue('auto-accept-edits')

  // A prompt from elsewhere that does not keep the mode.
  await gateway.prompt('Three', { ...gateway.place, threadId: new URL(page.url().replace('#', '')).searchParams.get('id') })
  await expect(page.getByLabel('Permissions')).toHaveValue('approval-required')
  const model = page.getByLabel('Model')
  const another = await model.locator('option:not(:checked):enabled').first().getAttribute('value')
  await model.selectOption(another)
  await expect(model).toHaveValue(another)
})

test('a new thread can be started, found, pinned, renamed and archived @firefox', async ({ page, open }) => {
  const tree = page.getByRole('navigation', { name: 'Threads' })
  await open('/threads')
  await tree.getByRole('link', { name: 'New thread', exact: true }).click()
  await page.getByLabel('Mode', { exact: true }).selectOption('Plan')
  await send(page, 'Résumé parser', 'Start the thread')
  await expect(page.getByText('You said: Résumé parser')).toBeVisible()
  await expect(page.getByLabel('Mode', { exact: true })).toHaveValue('plan')

  await open('/threads')
  await tree.getByRole('searchbox').fill('  PARSER resume')
  await expect(tree.getByRole('listitem')).toHaveCount(1)
  await tree.getByRole('button', { name: /^Pin/ }).click()
  await page.reload()
  await tree.getByRole('region', { name: 'Pinned' }).getByRole('link').click()
  await chooseFromMenu(page, 'Thread actions', 'Rename')
  await page.getByLabel('Title').fill('CV reader')
  await button(page, 'Rename').click()
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('CV reader')
  await chooseFromMenu(page, 'Thread actions', 'Archive')
  await button(page, 'Archive').click()
  await page.getByRole('link', { name: 'See your threads' }).click()
  await expect(tree.getByRole('listitem')).toHaveCount(2)
})

test('Enter sends, except during composition, and a message can be quoted @desktop', async ({ page, context, gateway, open }) => {
  await open(gateway.threadRoute())
  await composer(page).fill('一')
  const input = await context.newCDPSession(page)
  await input.send('Input.imeSetComposition', { text: 'に', selectionStart: 1, selectionEnd: 1 })
  await input.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', windowsVirtualKeyCode: 13 })
  await input.send('Input.insertText', { text: '二' })
  await input.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', windowsVirtualKeyCode: 229 })
  await page.keyboard.press('Shift+Enter')
  await page.keyboard.type('three')
  await expect(composer(page)).toHaveValue('一二\nthree')
  await page.keyboard.press('Enter')
  await expect(state(page, 'three')).toHaveText('Done')
  expect(await gateway.said('user')).toEqual(['一二\nthree'])

  await composer(page).fill('About this:')
  await button(sent(page, 'three'), 'Quote').click()
  await expect(composer(page)).toHaveValue('About this:\n\n> 一二\n> three\n\n')
  await expect(composer(page)).toBeFocused()
})

test('older history loads on scrolling, without a jump, and little of it is in the page @phone', async ({ page, gateway, open }) => {
  await gateway.prompt('CHATTY1000')
  await expect.poll(async () => (await gateway.commands('agent_prompt'))[0].status).toBe('completed')
  await open(gateway.threadRoute())
  await expect(page.getByText('You said: CHATTY1000')).toBeInViewport()

  let route
  await page.route(/cursor=/, (held) => (route ? held.continue() : (route = held)))
  await messages(page).evaluate((list) => list.scrollTo(0, 0))
  await expect.poll(() => route !== undefined).toBe(true)
  const oldest = page.getByText(await page.locator('.line-reply .markdown').first().textContent(), { exact: true })
  const { y } = await oldest.boundingBox()
  await route.continue()
  await expect.poll(() => messages(page).evaluate((list) => list.scrollTop)).toBeGreaterThan(5000)
  await expect.poll(async () => Math.abs((await oldest.boundingBox()).y - y)).toBeLessThan(2)

  await expect(async () => {
    await messages(page).evaluate((list) => list.scrollTo(0, 0))
    await expect(sent(page, 'CHATTY1000')).toBeInViewport({ timeout: 300 })
  }).toPass({ intervals: [0] })
  expect(await page.locator('.line').count()).toBeLessThan(60)
})

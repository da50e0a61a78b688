import { button, card, composer, expect, send, sent, test } from './fixtures'

const stored = (page, part) =>
  page.evaluate((part) => Object.entries(localStorage).flatMap(([key, value]) => (key.includes(part) ? [JSON.parse(value)] : [])), part)

function setHidden(page, hidden) {
  return page.evaluate((hidden) => {
    Object.defineProperty(document, 'hidden', { value: hidden, configurable: true })
    document.dispatchEvent(new Event('visibilitychange'))
  }, hidden)
}

test.describe('installed', () => {
  test.use({ serviceWorkers: 'allow' })

  test('what is written offline survives a reload, and goes out once, in order @firefox', async ({ page, context, gateway, open }) => {
    await open(gateway.threadRoute())
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    await context.setOffline(true)
    await expect(page.getByText(/Offline since/)).toBeVisible()
    await composer(page).fill('First')
    const [{ clientRequestId }] = await stored(page, 'draft')
    await button(page, 'Send').click()
    await send(page, 'Regretted')
    await send(page, 'Second')
    await composer(page).fill('Half a thought')
    await expect(sent(page, 'First')).toContainText('Sends when you are online')
    await button(sent(page, 'Regretted'), 'Cancel').click()

    await page.reload()
    await expect(composer(page)).toHaveValue('Half a thought')
    await expect(sent(page, 'Second')).toBeVisible()
    const other = await context.newPage()
    await other.goto(page.url())
    await expect(sent(other, 'Second')).toBeVisible()
    await context.setOffline(false)
    for (const tab of [page, other]) await expect(sent(tab, 'Second').getByRole('status')).toHaveText('Done')
    expect(await gateway.said('user')).toEqual(['First', 'Second'])
    expect((await gateway.commands('agent_prompt'))[0].clientRequestId).toBe(clientRequestId)
    expect(await stored(page, 'outbox')).toEqual([])
  })

  test('started offline, it reaches the threads that it last saw @phone', async ({ page, context, gateway, open }) => {
    const place = await gateway.launch('Parser', 'Begin')
    await open('/')
    await expect(page.getByRole('link', { name: 'Parser' })).toBeVisible()
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    await context.setOffline(true)
    await page.reload()
    await page.getByRole('link', { name: 'Threads' }).click()
    await page.getByRole('region', { name: 'Saved in this browser' }).getByRole('link', { name: 'Parser' }).click()
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Parser')
    await send(page, 'From the tunnel')
    await context.setOffline(false)
    await expect.poll(() => gateway.said('user', place)).toEqual(['Begin', 'From the tunnel'])
  })

  test('a newer console is taken at the next change of screen, and not before', async ({ page, open }) => {
    const loadedAt = () => page.evaluate(() => performance.timeOrigin).catch(() => first)
    await open('/')
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    const first = await page.evaluate(() => performance.timeOrigin)
    await page.getByRole('link', { name: 'Schedules' }).click()
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Schedules')
    await page.evaluate(() => navigator.serviceWorker.register('/sw.js?newer').then(() => {}))
    await page.waitForFunction(() => navigator.serviceWorker.controller.scriptURL.endsWith('newer'))
    expect(await loadedAt()).toBe(first)
    await page.getByRole('link', { name: 'Search' }).click()
    await expect.poll(loadedAt).toBeGreaterThan(first)
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Search')
  })

  test('a newer console waits while a draft is only in this page @phone', async ({ page, gateway, open }) => {
    await open(gateway.threadRoute())
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    await page.evaluate(() => navigator.serviceWorker.register('/sw.js?newer').then(() => {}))
    await page.waitForFunction(() => navigator.serviceWorker.controller.scriptURL.endsWith('newer'))
    await page.evaluate(() => {
      Storage.prototype.setItem = () => {
        throw new DOMException('It is full.', 'QuotaExceededError')
      }
    })
    await composer(page).fill('Half a thought')
    await open('/schedules')
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Schedules')
    await open(gateway.threadRoute())
    await expect(composer(page)).toHaveValue('Half a thought')
  })

  test('a push opens its very card @phone', async ({ page, context, gateway, open }) => {
    await open('/settings?view=access')
    await context.grantPermissions(['notifications'])
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    for (const title of ['One', 'Two', 'Three']) await gateway.block(title, 'ASK')
    const { threadId } = await gateway.block('Pushed', 'APPROVE')
    const { id } = (await gateway.call('GET', '/v1/notifications')).notifications.find((notification) => notification.threadId === threadId)
    const push = { title: 'An agent needs approval', body: 'Open it', tag: id, url: `/#activity?view=notifications&notification=${id}` }

    const [worker] = context.serviceWorkers()
    await worker.evaluate((push) => {
      // The browser's own events cannot be made here, but their handlers can be given the same data.
      const raise = (type, fields) =>
        self.dispatchEvent(Object.assign(new Event(type), { waitUntil: (work) => work?.catch(() => {}), ...fields }))
      self.registration.showNotification = (_title, { data }) => void raise('notificationclick', { notification: { data, close() {} } })
      raise('push', { data: { json: () => push } })
    }, push)
    await expect(card(page, 'Pushed')).toBeFocused()
    await expect(button(card(page, 'Pushed'), 'Allow')).toBeInViewport()

    await button(card(page, 'Pushed'), 'Allow').click()
    await expect.poll(() => gateway.inbox()).toHaveLength(3)
    const later = await context.newPage()
    await later.goto(gateway.url + push.url)
    await expect(later.getByText(/no longer waiting/)).toBeInViewport()
  })
})

test('a message whose reply was lost is sent again, and runs once @phone', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  const posted = []
  await page.route('**/v1/intents', async (route) => {
    if (posted.push(route.request().postDataJSON().clientRequestId) > 2) return route.continue()
    await route.fetch()
    await (posted.length === 1
      ? route.abort()
      : route.fulfill({ status: 502, contentType: 'text/html', body: '<h1>The tunnel is down</h1>' }))
  })
  await send(page, 'Only once')
  await expect.poll(() => stored(page, 'outbox')).toEqual([])
  await expect(sent(page, 'Only once').getByRole('status')).toHaveText('Done')
  expect(posted).toEqual(Array(3).fill(posted[0]))
  expect(await gateway.said('user')).toEqual(['Only once'])
})

test('a message that is cancelled while it travels is withdrawn when it lands @phone', async ({ page, context, gateway, open }) => {
  await gateway.prompt('SLOW')
  await open(gateway.threadRoute())
  let travelling
  await page.route('**/v1/intents', (route) => (travelling = route))
  await send(page, 'Regretted', 'Queue')
  await expect.poll(() => travelling !== undefined).toBe(true)
  await button(sent(page, 'Regretted'), 'Cancel').click()
  const other = await context.newPage()
  await Promise.all([other.waitForResponse(/\/v1\/requests\//), other.goto(page.url())])
  await travelling.continue()
  await expect(sent(other, 'Regretted').getByRole('status')).toHaveText('Cancelled')
})

test('with storage full, a message can still be written and sent @phone', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await page.evaluate(() => {
    for (let size = 1 << 22, key = 0; size > 0;) {
      try {
        localStorage.setItem(String(key++), 'x'.repeat(size))
      } catch {
        size >>= 1
      }
    }
  })
  await send(page, 'Squeezed in')
  await expect(page.getByText('storage is full')).toBeVisible()
  await expect(sent(page, 'Squeezed in').getByRole('status')).toHaveText('Done')
  await expect(composer(page)).toHaveValue('')
})

test('a message that has waited for a day is not sent unasked @phone', async ({ page, context, gateway, open }) => {
  await open(gateway.threadRoute())
  await expect(page.getByLabel('Model')).toBeVisible()
  await context.setOffline(true)
  await expect(page.getByText(/Offline since/)).toBeVisible()
  await send(page, 'Yesterday')
  await page.clock.setSystemTime(Date.now() + 24 * 60 * 60 * 1000)
  await context.setOffline(false)
  await expect(sent(page, 'Yesterday')).toContainText('Not sent')
  await button(sent(page, 'Yesterday'), 'Edit').click()
  await expect(composer(page)).toHaveValue('Yesterday')
  expect(await gateway.commands('agent_prompt')).toEqual([])
})

test('a page that returns from the background with a dead socket catches up @phone', async ({ page, gateway, open }) => {
  const sockets = []
  await page.routeWebSocket(/events/, (socket) => sockets.push(socket.connectToServer()))
  await page.clock.install()
  await open('/')
  await expect(page.getByText('Nothing needs you')).toBeVisible()
  await expect.poll(() => sockets.length).toBe(1)
  await setHidden(page, true)
  sockets[0].onMessage(() => {})
  await gateway.block('Missed', 'APPROVE')
  await setHidden(page, false)
  await expect(card(page, 'Missed')).toBeVisible()

  await page.clock.fastForward(6000)
  await expect.poll(() => sockets.length).toBe(2)
  await gateway.block('Heard', 'APPROVE')
  await expect(card(page, 'Heard')).toBeVisible()
})

test('a socket on which API Gateway reports a failure is not live', async ({ page, gateway, open }) => {
  const [errors, sockets] = [[], []]
  let failing = true
  page.on('pageerror', (error) => errors.push(error))
  await page.routeWebSocket(/events/, (socket) => {
    if (!failing) return sockets.push(socket.connectToServer())
    socket.onMessage(() => {
      socket.send(JSON.stringify({ message: 'Internal server error', connectionId: 'abc=', requestId: 'def=' }))
      failing = false
    })
  })
  await page.clock.install()
  await open('/')
  await expect(page.getByText('Nothing needs you')).toBeVisible()
  await expect.poll(() => failing).toBe(false)
  await gateway.block('Missed', 'APPROVE')

  await page.clock.fastForward(6000)
  await expect(card(page, 'Missed')).toBeVisible()
  await expect.poll(() => sockets.length).toBe(1)
  expect(errors).toEqual([])
})

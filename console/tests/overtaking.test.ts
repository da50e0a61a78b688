// Events and replies come in any order, and a screen never goes back to what was.
import { expect, pathOf, test } from './fixtures'

const listed = (page, title) => page.getByRole('main').getByRole('link', { name: title })

/** From now on, such a read is made at once, but its reply waits for the test. So no later read mends a fault. */
async function holdReads(page, pattern) {
  const held = []
  await page.route(pattern, async (route) => {
    if (route.request().method() !== 'GET') return route.continue()
    held.push({ route, json: await (await route.fetch()).json() })
  })
  return held
}

/** A page reads everything again when it comes back into view. */
async function causeRead(page, held) {
  await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')))
  await expect.poll(() => held.length).toBeGreaterThan(0)
  return held[0]
}

/** Opens the list with its socket live, and keeps back the events that have the word Overtaken. */
async function openList(page, open) {
  const late = []
  let connected = false
  await page.routeWebSocket(/events/, (socket) => {
    socket.connectToServer().onMessage((message) => {
      connected ||= JSON.parse(message).event === 'connected'
      if (message.includes('Overtaken')) late.push({ message, deliver: () => socket.send(message) })
      else socket.send(message)
    })
  })
  await open('/threads')
  await expect(listed(page, 'retry failed uploads')).toBeVisible()
  await expect.poll(() => connected).toBe(true)
  return late
}

test('a read of the list takes back nothing that happened during it @phone', async ({ page, gateway, open }) => {
  await openList(page, open)
  const { route, json } = await causeRead(page, await holdReads(page, /\/snapshot/))
  await gateway.call('POST', `${pathOf(gateway.place)}/archive`, {})
  await gateway.launch('Newcomer', 'Hello')
  await expect(listed(page, 'retry failed uploads')).toHaveCount(0)
  await expect(listed(page, 'Newcomer')).toBeVisible()

  json.snapshot.projects[0].title = 'From the read'
  await route.fulfill({ json })
  await expect(page.getByText('From the read')).toBeVisible()
  expect(await listed(page, 'retry failed uploads').count()).toBe(0)
  expect(await listed(page, 'Newcomer').count()).toBe(1)
})

test('a late event brings back neither an archived thread nor an old title @phone', async ({ page, gateway, open }) => {
  const renamed = await gateway.launch('Renamed', 'Hello')
  const late = await openList(page, open)
  await causeRead(page, await holdReads(page, /\/snapshot/))
  for (const place of [gateway.place, renamed]) {
    await gateway.call('PATCH', pathOf(place), { title: 'Overtaken' })
    const isOfThread = ({ message }) => message.includes('thread.updated') && message.includes(place.threadId)
    await expect.poll(() => late.some(isOfThread)).toBe(true)
  }
  await gateway.call('POST', `${pathOf(gateway.place)}/archive`, {})
  await gateway.call('PATCH', pathOf(renamed), { title: 'Newest' })
  await expect(listed(page, 'retry failed uploads')).toHaveCount(0)
  await expect(listed(page, 'Newest')).toBeVisible()

  for (const { deliver } of late) deliver()
  await gateway.launch('After all that', 'Hello')
  await expect(listed(page, 'After all that')).toBeVisible()
  expect(await listed(page, 'Overtaken').count()).toBe(0)

  await gateway.call('POST', `${pathOf(gateway.place)}/unarchive`, {})
  await gateway.call('PATCH', pathOf(gateway.place), { title: 'Back again' })
  await expect(listed(page, 'Back again')).toBeVisible()
})

test('a read takes back no setting that was saved during it @phone', async ({ page, open }) => {
  await open('/settings?view=notifications')
  const quietHours = page.getByRole('switch', { name: 'Quiet hours', exact: true })
  await expect(quietHours).not.toBeChecked()
  const held = await holdReads(page, '**/v1/settings/notifications')
  const { route, json } = await causeRead(page, held)
  await Promise.all([page.waitForResponse('**/v1/settings/notifications'), quietHours.click()])
  await route.fulfill({ json })
  // The change causes another read, which stays unanswered.
  await expect.poll(() => held.length).toBeGreaterThan(1)
  await expect(quietHours).toBeChecked()
})

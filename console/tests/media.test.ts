// Recording uses Chromium's fake microphone, which beeps, and a stand-in for the transcriber.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { button, chooseFromMenu, composer, expect, send, sent, test as base } from './fixtures'

const fixture = (name) => join(import.meta.dirname, '../../shared/model/media/inspect/testdata', name)

const test = base.extend({
  transcriber: async ({}, use) => {
    const transcriber = { heard: [], answer: [200, { text: 'fix the bug in main.go' }], url: '' }
    const server = createServer(async (request, response) => {
      const form = await new Response(request, { headers: request.headers }).formData()
      transcriber.heard.push(form.get('file'))
      response.writeHead(transcriber.answer[0]).end(JSON.stringify(transcriber.answer[1]))
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    transcriber.url = `http://127.0.0.1:${server.address().port}/v1`
    await use(transcriber)
    server.close()
  },
  review: [false, { option: true }],
  settings: ({ transcriber, review }, use) => use({ TRANSCRIPTION_URL: transcriber.url, TRANSCRIPTION_REVIEW_REQUIRED: String(review) }),
})

const attachments = (page) => page.getByRole('list', { name: 'Attachments' }).getByRole('listitem')
const library = async (gateway) => (await gateway.call('GET', '/v1/media')).media

/** Holds the button until the meter has shown a beep, and a second has passed. */
async function speak(page) {
  await button(page, 'Hold to talk').hover()
  await page.mouse.down()
  await page.waitForFunction(() => Number(document.querySelector('[role=meter]')?.getAttribute('aria-valuenow')) > 20)
  await expect(page.locator('.level')).not.toContainText('0:00')
  await page.mouse.up()
}

async function choose(page, files) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), chooseFromMenu(page, 'Attach', 'Choose a picture')])
  await chooser.setFiles(files)
}

const sizeOf = (page, url) =>
  page.evaluate(async (url) => {
    const { width, height } = await createImageBitmap(await (await fetch(url)).blob(), { imageOrientation: 'from-image' })
    return [width, height]
  }, url)

test('speech is recorded, checked and sent once', async ({ page, gateway, transcriber, open }) => {
  await open(gateway.threadRoute())
  await speak(page)
  await expect(composer(page)).toHaveValue('Fix the bug in main.go')
  expect(await gateway.commands('agent_prompt')).toEqual([])
  await page.reload()
  await expect(attachments(page)).toContainText('Review the transcript')
  await expect(composer(page)).toHaveValue('Fix the bug in main.go')
  await send(page, 'Fix the bug in main.go, please')
  await expect(sent(page, 'please').getByRole('status')).toHaveText('Done')

  expect(await gateway.said('user')).toEqual(['Fix the bug in main.go, please'])
  expect(transcriber.heard.map(({ type }) => type)).toEqual(['audio/webm'])
  expect(await library(gateway)).toMatchObject([{ captureSource: 'browser_recording', commandId: expect.stringMatching(/^cmd_/) }])
  await expect(attachments(page)).toHaveCount(0)
  await open('/media')
  await page.getByText('Fix the bug in main.go', { exact: true }).click()
  await expect(page.getByLabel('The message')).toHaveText('Fix the bug in main.go, please')
})

test('a recording that was corrected in the composer is listed by the words that were sent @phone', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await speak(page)
  await expect(composer(page)).toHaveValue('Fix the bug in main.go')
  await send(page, 'Fix the bug in maine.go')
  await expect(sent(page, 'maine').getByRole('status')).toHaveText('Done')
  await open('/media')
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Media')
  await expect(page.getByText('Fix the bug in maine.go')).toBeVisible()
  expect(await library(gateway)).toMatchObject([{ transcript: 'Fix the bug in maine.go' }])
})

test('a key starts and ends a recording, and one that is discarded goes nowhere @desktop', async ({ page, gateway, transcriber, open }) => {
  await open(gateway.threadRoute())
  await button(page, 'Hold to talk').press('Space')
  await expect(page.getByRole('meter')).toBeVisible()
  await page.keyboard.press('Escape')
  await expect(page.getByRole('meter')).toBeHidden()

  transcriber.answer = [400, { error: { message: 'The audio is too noisy' } }]
  await page.keyboard.press('Space')
  await expect(page.locator('.level')).toContainText(/0:0[1-9]/)
  await page.keyboard.press('Space')
  await expect(attachments(page)).toContainText('The audio is too noisy')
  await composer(page).fill('Typed instead')
  await expect(button(page, 'Send')).toBeDisabled()
  transcriber.answer = [200, { text: 'or spoken' }]
  await button(page, 'Try Recording again').click()
  await expect(composer(page)).toHaveValue('Typed instead\n\nOr spoken.')
  await expect(button(page, 'Send')).toBeEnabled()
  expect(await library(gateway)).toHaveLength(1)
})

test.describe('installed', () => {
  test.use({ serviceWorkers: 'allow' })

  test('a recording made in a tunnel survives a reload @phone', async ({ page, context, gateway, open }) => {
    await open(gateway.threadRoute())
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    await context.setOffline(true)
    await speak(page)
    await expect(attachments(page)).toContainText('Waiting for a connection')
    await page.reload()
    await expect(attachments(page)).toContainText('Waiting for a connection')
    await context.setOffline(false)
    await expect(composer(page)).toHaveValue('Fix the bug in main.go')
    expect(await library(gateway)).toHaveLength(1)
  })

  test('a newer console waits for the recording that a change of screen has ended @phone', async ({ page, gateway, open }) => {
    await open(gateway.threadRoute())
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    await page.evaluate(() => navigator.serviceWorker.register('/sw.js?newer').then(() => {}))
    await page.waitForFunction(() => navigator.serviceWorker.controller.scriptURL.endsWith('newer'))
    await button(page, 'Hold to talk').press('Space')
    await expect(page.locator('.level')).toContainText('0:01')
    await open('/schedules')
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Schedules')
    await expect.poll(() => page.evaluate(() => Object.keys(localStorage).some((key) => key.includes('attachment')))).toBe(true)
    await open(gateway.threadRoute())
    await expect(composer(page)).toHaveValue('Fix the bug in main.go')
  })
})

test('pictures are chosen, pasted, dropped and taken, and reach T3 @desktop', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await choose(page, fixture('rotated.jpg'))
  await expect(attachments(page).locator('img')).toHaveCount(1)
  for (const [type, name, side] of [
    ['paste', '截图.png', 300],
    ['drop', 'huge.png', 6000],
  ]) {
    await composer(page).evaluate(
      async (field, { type, name, side }) => {
        const canvas = new OffscreenCanvas(side, side / 2)
        canvas.getContext('2d').fillRect(0, 0, 99, 99)
        const data = new DataTransfer()
        data.items.add(new File([await canvas.convertToBlob()], name, { type: 'image/png' }))
        field.dispatchEvent(
          type === 'paste'
            ? new ClipboardEvent(type, { clipboardData: data, bubbles: true })
            : new DragEvent(type, { dataTransfer: data, bubbles: true }),
        )
      },
      { type, name, side },
    )
  }
  await expect(attachments(page).locator('img')).toHaveCount(3)
  await chooseFromMenu(page, 'Attach', 'Take a photo')
  await page.waitForFunction(() => document.querySelector('video')?.currentTime > 0)
  await button(page, 'Take it').click()
  await expect(attachments(page).locator('img')).toHaveCount(4)
  await send(page, 'What is wrong here?')
  await expect(sent(page, 'wrong here').getByRole('status')).toHaveText('Done')
  await expect(sent(page, 'wrong here').locator('img')).toHaveCount(4)

  const stored = Object.fromEntries((await library(gateway)).map((media) => [media.originalName, media]))
  const [{ normalized }] = await gateway.commands('agent_prompt')
  expect(normalized.message.attachments.map(({ name }) => name).sort()).toEqual(['huge.jpg', 'photo.jpg', 'rotated.jpg', '截图.png'])
  expect(await sizeOf(page, stored['huge.jpg'].url)).toEqual([2560, 1280])
  expect(stored['截图.png'].contentType).toBe('image/png')
  expect(readFileSync(fixture('rotated.jpg')).includes('Exif')).toBe(true)
  expect((await (await page.request.get(gateway.url + stored['rotated.jpg'].url)).body()).includes('Exif')).toBe(false)
  const [width, height] = await sizeOf(page, stored['rotated.jpg'].url)
  expect(height).toBeGreaterThan(width)
})

test('a hold that ends before the microphone opens records nothing, and Edit keeps a picture @phone', async ({ page, gateway, open }) => {
  await gateway.prompt('SLOW')
  await open(gateway.threadRoute())
  await page.evaluate(() => {
    const devices = navigator.mediaDevices
    const openNow = devices.getUserMedia.bind(devices)
    const allowed = new Promise((resolve) => (window.allow = resolve))
    devices.getUserMedia = async (wanted) => (await allowed, (window.stream = await openNow(wanted)))
  })
  await button(page, 'Hold to talk').click({ delay: 600 })
  await page.evaluate(() => window.allow())
  await expect(page.getByText('Hold the button again')).toBeVisible()
  expect(await page.evaluate(() => window.stream.active)).toBe(false)

  await choose(page, fixture('photo.jpg'))
  await send(page, 'Later', 'Queue')
  await expect(sent(page, 'Later').getByRole('status')).toHaveText('Queued')
  await button(sent(page, 'Later'), 'Cancel').click()
  await button(sent(page, 'Later'), 'Edit').click()
  await expect(attachments(page)).toContainText('photo.jpg')
})

test('a large file shows its progress, and a bad one says what is wrong @phone', async ({ page, gateway, open }) => {
  await open(gateway.threadRoute())
  await choose(page, { name: 'IMG_0001.HEIC', mimeType: 'image/heic', buffer: Buffer.from('\0\0\0\x18ftypheic\0\0\0\0mif1heic') })
  await expect(page.getByText(/cannot read HEIC/)).toBeVisible()
  await choose(page, { name: 'notes.png', mimeType: 'image/png', buffer: Buffer.from('only words') })
  await expect(attachments(page)).toContainText('Send a whole JPEG')
  await button(page, 'Remove notes.png').click()

  // Too large for the gateway's own route, so it goes by a signed link.
  const wav = Buffer.concat([readFileSync(fixture('streamed.wav')), Buffer.alloc(4.25 * 2 ** 20)])
  const network = await page.context().newCDPSession(page)
  await network.send('Network.emulateNetworkConditions', { offline: false, latency: 0, downloadThroughput: -1, uploadThroughput: 5 << 20 })
  await choose(page, { name: 'long.wav', mimeType: 'audio/x-wav', buffer: wav })
  await page.waitForFunction(() => document.querySelector('progress')?.value > 0)
  await expect(composer(page)).toHaveValue('Fix the bug in main.go')
  expect(await library(gateway)).toMatchObject([{ sizeBytes: wav.length }])
})

test('the virtual controller sends what is said to it @phone', async ({ page, gateway, open }) => {
  await open('/controller')
  await button(page, 'Switch it on').click()
  await expect.poll(async () => (await gateway.call('GET', '/v1/devices')).devices[0]?.voiceAutoSend.enabled).toBe(true)
  await speak(page)
  await expect(page.getByRole('group', { name: 'Controller' })).toContainText('Sent: Fix the bug in main.go')
  expect(await gateway.commands('agent_prompt')).toMatchObject([{ deviceId: expect.stringMatching(/^dev_/) }])
})

test('the virtual controller records for a saved action, and asks before it sends @phone', async ({ page, gateway, open }) => {
  await open('/controller')
  await button(page, 'Switch it on').click()
  const device = async () => (await gateway.call('GET', '/v1/devices')).devices[0]
  await expect.poll(async () => (await device())?.voiceAutoSend.enabled).toBe(true)
  const path = `/v1/devices/${(await device()).id}`
  await gateway.call('PUT', `${path}/voice-auto-send`, { enabled: false })
  const notes = await gateway.launch('Notes', 'Take notes')
  const dictate = { label: 'Dictate', type: 'media', payload: { mediaKind: 'audio' }, targetMode: 'fixed', ...notes }
  const { action } = await gateway.call('POST', '/v1/actions', dictate)
  await gateway.call('PUT', `${path}/controls`, { items: [{ actionId: action.id }] })
  const controller = page.getByRole('group', { name: 'Controller' })
  await button(controller, 'OK').click()
  await expect(controller).toContainText('Dictate')
  await button(controller, 'OK').click()
  await speak(page)
  await expect(controller).toContainText('Send this?')
  await button(controller, 'Down').click()
  await button(controller, 'OK').click()
  await expect.poll(() => gateway.said('user', notes)).toEqual(['Take notes', 'Fix the bug in main.go'])
})

async function addDevice(gateway, autoSend) {
  const { device, secret } = await gateway.call('POST', '/v1/devices', { label: 'Desk' })
  await gateway.call('PUT', `/v1/devices/${device.id}/config`, gateway.place)
  await gateway.call('PUT', `/v1/devices/${device.id}/voice-auto-send`, { enabled: autoSend })
  const headers = { 'x-device-id': device.id, 'x-device-secret': secret }
  return async (path, body) =>
    (await fetch(`${gateway.url}/v1/device${path}`, { method: 'POST', headers, body: JSON.stringify(body) })).json()
}

test('a phone records for a controller that has no microphone @phone', async ({ page, gateway, open }) => {
  const device = await addDevice(gateway, true)
  const { qrPayload } = await device('/companion-handoffs', { action: 'record_audio' })
  await open('/')
  await page.goto(qrPayload)
  await expect(page.getByText(/It goes to “Simulated: retry/)).toBeVisible()
  await page.reload()
  await speak(page)
  await expect(sent(page, 'main.go').getByRole('status')).toHaveText('Done')
  await expect(attachments(page)).toHaveCount(0)
  await expect(composer(page)).toHaveValue('')
  expect(await gateway.said('user')).toEqual(['Fix the bug in main.go'])

  await page.goto(qrPayload)
  await expect(page.getByRole('alert')).toBeVisible()
  await page.goto((await device('/companion-handoffs', { action: 'capture_image' })).qrPayload)
  const [camera] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Take a photo').click()])
  await camera.setFiles(fixture('photo.jpg'))
  await button(page, 'Send').click()
  await expect(sent(page, 'Look at this').getByRole('status')).toHaveText('Done')
  expect((await library(gateway)).map(({ captureSource }) => captureSource)).toEqual(['companion_recording', 'companion_camera'])
})

test.describe('with review', () => {
  test.use({ review: true })

  test('the virtual controller follows its speech through the review @phone', async ({ page, gateway, open }) => {
    await open('/controller')
    await button(page, 'Switch it on').click()
    await expect.poll(async () => (await gateway.call('GET', '/v1/devices')).devices[0]?.voiceAutoSend.enabled).toBe(true)
    await speak(page)
    const controller = page.getByRole('group', { name: 'Controller' })
    await expect(controller).toContainText('Needs review')
    const other = await page.context().newPage()
    await other.goto(`${new URL(page.url()).origin}/#/media`)
    await other.getByRole('link', { name: 'Fix the bug' }).click()
    await button(other, 'Accept').click()
    await expect(controller).toContainText('Sent: Fix the bug in main.go')
  })

  test("a controller's speech is reviewed in the library, and deleted there", async ({ page, gateway, open }) => {
    await open('/settings?view=privacy')
    await page.getByLabel('Keep new ones').selectOption('Until I delete them')
    await expect(page.getByText('Saved.')).toBeVisible()
    const device = await addDevice(gateway, true)
    await open('/media')
    await device('/media', { kind: 'audio', dataBase64: readFileSync(fixture('device.wav'), 'base64') })
    await expect(page.getByText('Needs review')).toBeVisible()
    await page.getByRole('link', { name: 'Fix the bug' }).click()
    await page.waitForFunction(() => document.querySelector('audio')?.duration > 0)
    await expect(page.getByText('You delete it')).toBeVisible()
    await page.getByLabel('Transcript').fill('Fix the bug in server.go')
    await button(page, 'Accept').click()
    await expect(page.getByRole('dialog').getByRole('status')).toHaveText('Sent.')
    expect(await gateway.said('user')).toEqual(['Fix the bug in server.go'])

    await button(page, 'Delete').click()
    await expect(page.getByText('Delete it?')).toBeVisible()
    await button(page, 'Delete').click()
    await expect(page.getByText('No recordings or pictures')).toBeVisible()
  })
})

base('with no transcriber, the microphone says how to set one @phone', async ({ page, gateway, open }) => {
  await Promise.all([page.waitForResponse('**/settings/privacy'), open(gateway.threadRoute())])
  await expect(page.getByLabel('Model')).toBeVisible()
  await button(page, 'Hold to talk').click()
  await expect(page.getByText(/TRANSCRIPTION_/)).toBeVisible()
})

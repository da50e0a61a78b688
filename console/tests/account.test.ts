import { readFileSync } from 'node:fs'
import { unzipSync } from 'fflate'
import { button, expect, test } from './fixtures'
import { inspect } from './inspect'

test('an owner takes their data, and deletes the account @phone', async ({ page, gateway, open }) => {
  const picture = readFileSync('../shared/model/media/inspect/testdata/screenshot.png')
  await gateway.prompt('words worth keeping')
  await gateway.call('POST', '/v1/media', { kind: 'image', contentType: 'image/png', dataBase64: picture.toString('base64') })
  await open('/settings?view=privacy')
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()])
  const archive = unzipSync(readFileSync(await download.path()))
  expect(Buffer.from(archive['records/command.jsonl']).toString()).toContain('words worth keeping')
  const files = Object.keys(archive).filter((name) => name.startsWith('files/'))
  expect(files).toEqual([expect.stringMatching(/^files\/media\/.*\.png$/)])
  expect(picture.equals(archive[files[0]])).toBe(true)
  await inspect(page, 'account', button(page, 'Delete'))

  await button(page, 'Delete').click()
  await page.getByRole('textbox').fill('yes')
  await button(page, 'Delete for good').click()
  await inspect(page, 'account-delete', page.getByRole('alert').filter({ hasText: 'to confirm.' }))
  await page.getByRole('textbox').fill(' Delete ')
  await button(page, 'Delete for good').click()
  await expect(page.getByText('Your account has been deleted.')).toBeVisible()
  await expect(page.getByRole('heading', { name: 'Agent Controller' })).toBeVisible()
  await expect(gateway.call('GET', '/v1/session')).rejects.toThrow(/invalid_token/)
})

import { test as base, expect } from '@playwright/test'
import { typeAsAnEditor } from './browsers'
import { Gateway } from './gateway'

export { expect }

export const test = base.extend({
  command: [['up', '--demo'], { option: true }],
  settings: [{}, { option: true }],

  // Before any browser is launched.
  hasBrowser: [
    async ({ browserName, launchOptions }, use, info) => {
      const missing = browserName === 'firefox' && !launchOptions.executablePath
      if (missing && process.env.CI_TOOLS) throw new Error('Firefox is not installed. Put firefox-esr or firefox on PATH, or set FIREFOX.')
      info.skip(missing, 'Firefox is not installed.')
      await use(true)
    },
    { auto: true },
  ],

  gateway: async ({ command, settings }, use) => {
    // The tests' own polling would use up the account's reads.
    const gateway = new Gateway(command, { USER_READ_RATE_LIMIT: '0', ...settings })
    try {
      await gateway.start()
      await use(gateway)
    } finally {
      await gateway.close()
    }
  },

  // An uncaught error, or anything that the content security policy had to stop, fails the test.
  context: async ({ context, browserName }, use) => {
    if (browserName === 'firefox') await context.addInitScript(typeAsAnEditor)
    const faults = []
    context.on('weberror', (error) => faults.push(error.error().stack))
    context.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()))
    await use(context)
    expect(faults).toEqual([])
  },

  /** Signs in by the printed link, and then goes to a route. */
  open: async ({ page, gateway }, use) => {
    await use(async (route) => {
      if (page.url() === 'about:blank') {
        await page.goto(gateway.link.replace('&next=latest', ''))
        await expect(page.getByRole('heading', { level: 1, name: 'Board' })).toBeVisible()
      }
      await page.goto(`${new URL(page.url()).origin}/#${route}`)
    })
    // The gateway ends next, which would fail a route that is still fetching from it.
    if (!page.isClosed()) await page.unrouteAll({ behavior: 'ignoreErrors' })
  },
})

export const pathOf = ({ environmentId, threadId }) => `/v1/t3/environments/${environmentId}/threads/${threadId}`

export const composer = (page) => page.getByRole('textbox', { name: 'Message', exact: true })
export const button = (scope, name) => scope.getByRole('button', { name, exact: true })
export const card = (page, name) => page.getByRole('article', { name })
export const messages = (page) => page.getByRole('region', { name: 'Messages' })

/** A message of the owner's, with its state. */
export const sent = (page, text) => page.locator('.line-prompt, .line-unsent').filter({ hasText: text })

export async function send(page, text, how = 'Send') {
  await composer(page).fill(text)
  await button(page, how).click()
}

export async function chooseFromMenu(page, menu, item) {
  await button(page, menu).click()
  await page.getByRole('menuitem', { name: item }).click()
}

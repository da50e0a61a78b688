// Worktrees and Git commands, with real Git and a bare remote.
import { existsSync } from 'node:fs'
import { button, chooseFromMenu, composer, expect, messages, send, sent } from './fixtures'
import { inspect } from './inspect'
import { link, pane, test } from './workshop'

const outcome = (page) => page.getByRole('status', { name: 'The latest Git command' })
const message = (page) => page.getByRole('textbox', { name: 'Commit message' })
const ownWorktree = (page) => page.getByRole('switch', { name: /Work in its own worktree/ })

test('the default branch is updated from its remote', async ({ page, gateway, workshop, open }) => {
  workshop.commitFirst({ 'notes.md': 'one\n' })
  workshop.write({ 'notes.md': 'two\n' })
  workshop.git('commit', '-am', 'Say two')
  workshop.git('push')
  workshop.git('reset', '--hard', 'HEAD~')
  await workshop.connect()
  await workshop.start('Hello')
  await open(gateway.threadRoute() + '&pane=ship')
  await button(page, 'Update from the remote').click()
  await expect(outcome(page)).toContainText('Updated')
  expect(workshop.read('notes.md')).toBe('two\n')
})

test('only what was listed is committed, once, and then pushed and merged @firefox', async ({ page, gateway, workshop, open }) => {
  workshop.commitFirst({ 'notes.md': 'one\n' })
  await workshop.connect()
  const { worktreePath: folder } = await workshop.start('Hello', { worktree: { branch: 'retries' } })
  workshop.write({ 'notes.md': 'two\n', 'scratch.txt': 'x\n' }, { folder })
  await open(gateway.threadRoute())
  await link(page, 'retries').click()
  await message(page).fill('Say two')
  await page.getByRole('checkbox', { name: /scratch.txt/ }).uncheck()
  await inspect(page, 'ship-commit', button(page, 'Commit 1 file'))
  workshop.write({ 'late.md': 'late\n' }, { folder })
  await button(page, 'Commit 1 file').click()
  await expect(outcome(page)).toContainText('Commit: failed.')
  await expect(page.getByRole('checkbox', { name: /late.md/ })).toBeChecked()
  await expect(message(page)).toHaveValue('Say two')

  // The first reply is lost on its way back. That is done in the page, since Firefox gives a route no request's body.
  await page.evaluate(() => {
    const real = fetch
    window.ids = []
    window.fetch = async (request, options) => {
      if (request.method !== 'POST' || !request.url.endsWith('/git')) return real(request, options)
      const tries = window.ids.push((await request.clone().json()).clientRequestId)
      const response = await real(request, options)
      if (tries === 1) throw new TypeError('The reply was lost')
      return response
    }
  })
  await button(page, 'Commit 2 files').click()
  await expect(outcome(page)).toContainText('Committed')
  const ids = () => page.evaluate(() => window.ids)
  await expect.poll(ids).toEqual(Array(2).fill((await ids())[0]))
  expect(workshop.git('log', '--format=%s', '--name-only', 'main..retries')).toBe('Say two\n\nlate.md\nnotes.md')
  await expect(message(page)).toHaveValue('')

  await button(page, 'Push').click()
  await inspect(page, 'ship-pushed', outcome(page).getByText('Pushed'))
  expect(workshop.git('--git-dir', workshop.remote, 'rev-parse', 'retries')).toBe(workshop.git('rev-parse', 'retries'))
  workshop.git('-C', folder, 'clean', '-f')
  await button(page, 'Merge into main…').click()
  await button(page.getByRole('dialog'), 'Merge').click()
  await expect(outcome(page)).toContainText('Merged')
  expect(workshop.read('notes.md')).toBe('two\n')
  await open('/activity?view=commands')
  await expect(link(page, /Commit: Say two/)).toHaveCount(2)
})

test('a changed hook is shown before it runs, and its refusal or a conflict goes to the agent', async ({
  page,
  gateway,
  workshop,
  open,
}) => {
  workshop.commitFirst({ 'notes.md': 'one\n' })
  await workshop.connect()
  const { worktreePath: folder } = await workshop.start('Hello', { worktree: { branch: 'retries' } })
  workshop.write({ 'notes.md': 'ours\n' }, { folder })
  const running = await gateway.prompt('run echo waits')
  await expect.poll(() => gateway.inbox()).toHaveLength(1)
  workshop.write({ '.git/hooks/pre-commit': '#!/bin/sh\necho "<b>lint</b> found 2 faults"\nexit 1\n' }, { mode: 0o755 })
  await open(gateway.threadRoute())
  await button(page, 'Allow').click()
  await workshop.ended(running)
  await chooseFromMenu(page, 'Thread actions', 'Commit and ship')
  await message(page).fill('Say ours')
  await button(page, 'Commit 1 file').click()
  await button(page, 'See what changed…').click()
  await inspect(page, 'ship-trust', page.getByRole('dialog').getByText(/echo "<b>lint/))
  await button(page, 'Trust and run').click()
  await inspect(page, 'ship-hook', outcome(page).getByText('<b>lint</b> found 2 faults'))
  await button(page, 'Ask the agent').click()
  await expect(composer(page)).toHaveValue(/A Git hook refused.*<b>lint<\/b> found 2 faults/s)
  await composer(page).fill('')

  workshop.git('-C', folder, 'commit', '--no-verify', '-am', 'Say ours')
  workshop.write({ 'notes.md': 'theirs\n' })
  workshop.git('commit', '--no-verify', '-am', 'Say theirs')
  await open(gateway.threadRoute() + '&pane=ship')
  await button(page, 'Update from main').click()
  await inspect(page, 'ship-conflict', page.getByRole('group', { name: 'Files that conflict' }).getByText('notes.md'))
  expect(workshop.read('notes.md', folder)).toBe('ours\n')
  await button(page, 'Ask the agent').click()
  await expect(composer(page)).toHaveValue(/conflicts with main.*- notes.md/s)
})

test('a worktree is remembered for its project, and removed only after its work is named', async ({ page, workshop, open }) => {
  workshop.commitFirst({ 'notes.md': 'one\n', '.gitignore': 'data.db\n' })
  await workshop.connect()
  await open('/new')
  await ownWorktree(page).check()
  await page.getByRole('textbox', { name: 'Base' }).fill('no-such-branch')
  await page.getByRole('textbox', { name: 'Branch' }).fill('retries')
  await inspect(page, 'new-thread-worktree', page.getByRole('combobox', { name: 'Agent' }))
  await send(page, 'Make uploads retry', 'Start the thread')
  await inspect(page, 'launch-failed', page.getByText('No thread was created.'))
  await button(sent(page, 'Make uploads retry'), 'Edit').click()
  await expect(composer(page)).toHaveValue('Make uploads retry')
  await expect(page.getByRole('textbox', { name: 'Branch' })).toHaveValue('retries')
  await page.getByRole('textbox', { name: 'Base' }).fill('main')
  await button(page, 'Start the thread').click()
  await expect(messages(page)).toContainText('I heard: Make uploads retry')

  const [{ worktreePath: folder }] = (await workshop.snapshot()).threads
  workshop.git('-C', folder, 'commit', '--allow-empty', '-m', 'Half done')
  workshop.write({ 'draft.md': 'x', 'data.db': 'x' }, { folder })
  await chooseFromMenu(page, 'Thread actions', 'Archive')
  await page.getByRole('checkbox', { name: /Also remove its worktree/ }).check()
  await expect(page.getByRole('dialog').getByRole('listitem')).toHaveText(['draft.md', 'data.db', 'Half done'])
  await inspect(page, 'archive-worktree', page.getByRole('dialog'))
  await button(page.getByRole('dialog'), 'Archive').click()
  await expect(page.getByText('This thread is gone')).toBeVisible()
  await expect.poll(() => existsSync(folder)).toBe(false)

  await open('/new')
  await expect(ownWorktree(page)).toBeChecked()
  await expect(page.getByRole('textbox', { name: 'Base' })).toHaveValue('main')
  await expect(page.getByRole('textbox', { name: 'Branch' })).toHaveValue('')
})

test('a launch waits for the set-up command, and one that fails keeps its prompt @phone', async ({ page, gateway, workshop, open }) => {
  workshop.commitFirst({ 'notes.md': 'one\n' })
  await workshop.connect()
  const setUp =
    'until [ -e "$HOME/verdict" ] || [ ! -d "$HOME" ]; do /bin/sleep 0.1; done; echo "No package <left>"; exit $(cat "$HOME/verdict")'
  expect(await gateway.run('project', 'setup', workshop.folder, setUp).exited).toBe(0)
  await open('/new')
  await ownWorktree(page).check()
  await send(page, 'Make uploads retry', 'Start the thread')
  await inspect(page, 'launch-waits', page.getByText(/Creating its worktree/))
  workshop.write({ verdict: '3' }, { folder: gateway.home })
  await inspect(page, 'set-up-failed', page.getByRole('group', { name: 'Output' }).getByText('No package <left>'))
  await expect(sent(page, 'Make uploads retry')).toContainText('Failed')
  expect((await workshop.snapshot()).threads).toEqual([])
  workshop.write({ verdict: '0' }, { folder: gateway.home })
  await button(page, 'Try again').click()
  await expect(messages(page)).toContainText('I heard: Make uploads retry')
})

// It stands in for GitHub's gh, and knows of a pull request once it has been asked to make one.
const gh = `#!/bin/sh
if [ "$2" = create ]; then echo "$@" > "$HOME/created"; echo https://forge.test/team/uploader/pull/12
elif [ -e "$HOME/created" ]; then cat "$HOME/listed"
else echo '[]'; fi
`

test('a pull request is opened, and shown on the thread with its checks', async ({ page, gateway, workshop, open }) => {
  const statusCheckRollup = [
    { name: 'lint', conclusion: 'SUCCESS' },
    { name: 'test', conclusion: 'FAILURE', detailsUrl: 'https://forge.test/runs/1' },
  ]
  const listed = JSON.stringify([
    { number: 12, title: 'Retry uploads', url: 'https://forge.test/team/uploader/pull/12', state: 'OPEN', statusCheckRollup },
  ])
  workshop.write({ gh, listed }, { folder: gateway.home, mode: 0o755 })
  workshop.commitFirst({ 'notes.md': 'one\n' })
  workshop.git('config', '--global', `url.${workshop.remote}.insteadOf`, 'https://forge.test/team/uploader')
  workshop.git('remote', 'set-url', 'origin', 'https://forge.test/team/uploader')
  workshop.git('switch', '-c', 'retries')
  workshop.git('commit', '--allow-empty', '-m', 'Retry')
  await workshop.connect()
  await workshop.start('Retry uploads')
  await open(gateway.threadRoute() + '&pane=ship')
  await button(page, 'Open a pull request…').click()
  await page.getByRole('checkbox', { name: 'As a draft' }).check()
  await inspect(page, 'ship-pull-request', page.getByRole('dialog'))
  await button(page, 'Open the pull request').click()
  await expect(pane(page).getByRole('region', { name: 'Pull request' }).getByRole('listitem')).toHaveText([
    /#12 Retry uploads/,
    /test\s*Failed/,
    /lint\s*Passed/,
  ])
  expect(workshop.read('created', gateway.home)).toMatch(/--title=Retry uploads .*--draft/)
  await expect(button(page, 'Open a pull request…')).toHaveCount(0)
  await open(gateway.threadRoute())
  await inspect(page, 'thread-pull-request', link(page, /#12 · 1 failed/))
})

test('a prompt is tried again on another agent, with the files as they were', async ({ page, gateway, workshop, open }) => {
  workshop.commitFirst({ 'notes.md': 'one\n' })
  await workshop.addAgent('second')
  await workshop.connect()
  const original = await workshop.start('Make uploads retry', { modelSelection: { instanceId: 'scripted', model: 'small' } })
  workshop.write({ 'notes.md': 'two\n' })
  await open(gateway.threadRoute())
  await button(page, 'Fork or try again').click()
  await expect(page.getByRole('menuitem')).toHaveText(['Try this prompt again'])
  await page.getByRole('menuitem').click()
  await expect(page.getByRole('dialog')).toContainText(
    /second starts in a new thread, without the earlier conversation.*files stay as they are now/,
  )
  await ownWorktree(page).check()
  await inspect(page, 'try-again', page.getByRole('dialog'))
  await button(page, 'Try again').click()
  await expect(page).not.toHaveURL(new RegExp(original.id))
  await expect(messages(page)).toContainText('I heard: Make uploads retry')
  const fork = (await workshop.snapshot()).threads.find(({ id }) => id !== original.id)
  expect(fork.modelSelection.instanceId).toBe('second')
  expect(workshop.read('notes.md', fork.worktreePath)).toBe('one\n')
})

test('a launch asks before a set-up script that an agent has changed @phone', async ({ page, gateway, workshop, open }) => {
  workshop.commitFirst({ 'prepare.sh': 'echo ready\n' })
  await workshop.connect()
  expect(await gateway.run('project', 'setup', workshop.folder, 'sh prepare.sh').exited).toBe(0)
  await workshop.start('Hello')
  const changing = await gateway.prompt('run echo "echo changed > ran" > prepare.sh && git commit -am Change')
  await open(gateway.threadRoute())
  await button(page, 'Allow').click()
  await workshop.ended(changing)
  await open('/new')
  await ownWorktree(page).check()
  await send(page, 'Make uploads retry', 'Start the thread')
  await button(page, 'See what changed…').click()
  await expect(page.getByRole('dialog')).toContainText(/Set-up script: prepare.sh\s*echo changed > ran/)
  await button(page, 'Trust and run').click()
  await expect(messages(page)).toContainText('I heard: Make uploads retry')
  const { worktreePath } = (await workshop.snapshot()).threads.find((thread) => thread.worktreePath)
  expect(workshop.read('ran', worktreePath)).toBe('changed\n')
})

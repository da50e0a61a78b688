// agentctl mcp between two programs that are not ours: the official client, and the reference server as a tool on the machine.
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { join } from 'node:path'
import { expect, test } from './fixtures'

const binary = join(import.meta.dirname, '../../bin/agentctl')
const everything = join(import.meta.dirname, '../node_modules/@modelcontextprotocol/server-everything/dist/index.js')

test('the official client asks for a tool on the machine, reads with it, and writes once approved @desktop', async ({ gateway }) => {
  const { environmentId, threadId } = gateway.place
  const key = 'key-that-stays-on-the-machine'
  expect(
    await gateway.run('tools', 'add', 'everything', '--env', `API_KEY=${key}`, '--', process.execPath, everything, 'stdio').exited,
  ).toBe(0)

  const client = new Client({ name: 'test', version: '1' })
  const env = { HOME: gateway.home, AGENT_CONTROLLER_CONFIG_DIR: gateway.home }
  await client.connect(new StdioClientTransport({ command: binary, args: ['mcp', '--thread', threadId], env }))
  const use = async (name, input) => {
    const { content, structuredContent } = await client.callTool({ name, arguments: input })
    const answer = JSON.parse(content[0].text)
    expect(structuredContent).toEqual({ ...answer, instruction: expect.stringMatching(/\w/) })
    return answer
  }
  try {
    const names = (await client.listTools()).tools.map((tool) => tool.name)
    expect(names.sort()).toEqual([
      'connection_request',
      'connections_search',
      'job_cancel',
      'job_start',
      'job_status',
      'notify',
      'send_file',
      'tool_batch',
      'tool_describe',
      'tool_execute',
      'tool_search',
    ])

    const service = 'laptop:everything'
    await expect
      .poll(async () => (await use('connections_search', { query: 'everthing' })).results[0])
      .toMatchObject({ service, state: 'available' })
    const { interactionId } = await use('connection_request', { service })
    const { connection } = await gateway.call('POST', '/v1/connections', { service, environmentId })
    await gateway.call('POST', `/v1/connection-intents/${interactionId}/complete`, { connectionId: connection.id })

    const [{ toolRef, scope }] = (await use('tool_search', { query: 'sum' })).tools
    expect(scope).toBe('read')
    expect(JSON.stringify(await use('tool_describe', { toolRef }))).toContain('"required":["a","b"]')
    expect((await use('tool_execute', { toolRef, arguments: { a: 2, b: 40 } })).result.content[0].text).toContain('42')
    expect(await use('tool_execute', { toolRef, arguments: { a: 'two' } })).toMatchObject({ code: 'invalid_arguments' })

    const calls = [
      { toolRef: `${service}/echo`, arguments: { message: '$(id) <b>' } },
      { toolRef: `${service}/get-env`, arguments: {} },
    ]
    const [echo, variables] = (await use('tool_batch', { calls })).results.map(({ result }) => result.content[0].text)
    expect(echo).toContain('$(id) <b>')
    expect(JSON.parse(variables).API_KEY).toBe('[masked]')
    expect(variables).not.toContain('FACTORY_TOKEN')

    const write = { toolRef: `${service}/toggle-simulated-logging`, arguments: {} }
    const { status, approvalId } = await use('tool_execute', write)
    expect(status).toBe('approval_required')
    await gateway.call('POST', `/v1/tool-approvals/${approvalId}/approve`, {})
    expect(await use('tool_execute', { ...write, approvalId })).toMatchObject({ status: 'success' })
    expect(await use('tool_execute', { ...write, approvalId })).toMatchObject({ status: 'refused' })
  } finally {
    await client.close()
    // Only a connector that is asked to stop can end the server that it started.
    gateway.server.child.kill('SIGTERM')
    await gateway.server.exited
  }
})

// The MCP servers that the tests connect to, all on loopback.
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { spawn } from 'node:child_process'
import { createHash, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { test as base, expect } from './fixtures'

export const reference = join(import.meta.dirname, '../node_modules/@modelcontextprotocol/server-everything/dist/index.js')

class ToolServer {
  url = ''
  /** Each tools/call, as it was sent. */
  calls = []
  server

  async start(handle) {
    this.server = createServer(async (incoming, response) => {
      const body = await text(incoming)
      if (body.includes('"tools/call"')) this.calls.push(body)
      handle(incoming, body, response)
    }).listen(0, '127.0.0.1')
    await once(this.server, 'listening')
    this.url = `http://127.0.0.1:${this.server.address().port}`
  }

  close() {
    this.server.close()
    this.server.closeAllConnections()
  }
}

/** A server whose tools a test can change, behind nothing, a key, or its own authorization server. */
class Notes extends ToolServer {
  tools = []
  resources = []
  /** The bearer token that it wants, if any. */
  token = ''
  agrees = true
  challenge = ''
  answer = async () => ({ content: [{ type: 'text', text: 'Noted.' }] })

  async handle(incoming, body, response) {
    const json = (value, status = 200) => response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(value))
    const { pathname, searchParams } = new URL(incoming.url, this.url)
    switch (pathname) {
      case '/about':
        return json({ resource: `${this.url}/mcp`, authorization_servers: [this.url] })
      case '/.well-known/oauth-authorization-server':
        return json({
          issuer: this.url,
          authorization_endpoint: `${this.url}/authorize`,
          token_endpoint: `${this.url}/token`,
          registration_endpoint: `${this.url}/register`,
          code_challenge_methods_supported: ['S256'],
        })
      case '/register':
        return json({ client_id: 'console-test' }, 201)
      case '/authorize': {
        this.challenge = searchParams.get('code_challenge')
        const answer = new URLSearchParams({
          state: searchParams.get('state'),
          ...(this.agrees ? { code: 'the-code' } : { error: 'access_denied' }),
        })
        return response.writeHead(302, { Location: `${searchParams.get('redirect_uri')}?${answer}` }).end()
      }
      case '/token': {
        const proof = createHash('sha256')
          .update(new URLSearchParams(body).get('code_verifier') ?? '')
          .digest('base64url')
        if (proof !== this.challenge) return json({ error: 'invalid_grant' }, 400)
        return json({ access_token: (this.token = randomUUID()), token_type: 'Bearer' })
      }
      case '/mcp':
        break
      default:
        return json({}, 404)
    }
    if (this.token && incoming.headers.authorization !== `Bearer ${this.token}`)
      return response.writeHead(401, { 'WWW-Authenticate': `Bearer resource_metadata="${this.url}/about"` }).end()
    if (incoming.method !== 'POST') return response.writeHead(405).end()
    const { id, method } = JSON.parse(body)
    if (id === undefined) return response.writeHead(202).end()
    const result = await {
      initialize: () => ({ protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'notes', version: '1' } }),
      'tools/list': () => ({ tools: this.tools }),
      'resources/read': () => ({ contents: this.resources }),
      'tools/call': () => this.answer(),
    }[method]?.()
    json({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'No such method' } }) })
  }
}

export const tool = (name, readOnlyHint, more = {}) => ({ name, inputSchema: { type: 'object' }, annotations: { readOnlyHint }, ...more })

export const test = base.extend({
  settings: { ALLOW_PRIVATE_URLS: '1' },

  /** npm's reference server, behind a relay that counts its calls. */
  everything: async ({}, use) => {
    const preload = join(import.meta.dirname, 'loopbackOnly.mjs')
    const child = spawn(process.execPath, ['--import', preload, reference, 'streamableHttp'], {
      env: {},
      stdio: ['ignore', 'pipe', 'ignore'],
    })
    const relay = new ToolServer()
    try {
      let output = ''
      child.stdout.on('data', (more) => (output += more))
      await expect.poll(() => output, { intervals: [25] }).toMatch(/\{"address".*\}/)
      const { address, port } = JSON.parse(/\{"address".*\}/.exec(output)[0])
      expect(address).toBe('127.0.0.1')
      await relay.start(({ method, url, headers }, body, response) =>
        request({ host: address, port, method, path: url, headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
        )
          .on('error', () => response.destroy())
          .end(body),
      )
      await use(relay)
      relay.close()
    } finally {
      child.kill()
    }
  },

  notes: async ({}, use) => {
    const notes = new Notes()
    notes.tools = [tool('list_notes', true), tool('add_note', false)]
    await notes.start((...exchange) => notes.handle(...exchange))
    await use(notes)
    notes.close()
  },
})

/** Uses one of agentctl mcp's tools as the first thread's agent, for what the scripted one never asks. */
export async function asAgent(gateway, name, input) {
  const client = new Client({ name: 'test', version: '1' })
  const env = { HOME: gateway.home, AGENT_CONTROLLER_CONFIG_DIR: gateway.home }
  const command = join(import.meta.dirname, '../../bin/agentctl')
  await client.connect(new StdioClientTransport({ command, args: ['mcp', '--thread', gateway.place.threadId], env }))
  try {
    return (await client.callTool({ name, arguments: input })).structuredContent
  } finally {
    await client.close()
  }
}

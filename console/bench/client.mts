import { Agent, request, type IncomingMessage } from 'node:http'

const keptOpen = new Agent({ keepAlive: true })

/** One caller of a gateway. */
export class Client {
  private readonly host: string
  private readonly port: string
  private readonly headers: Record<string, string>

  constructor(address: string, authorization: string) {
    ;({ hostname: this.host, port: this.port } = new URL(address))
    this.headers = { authorization, 'content-type': 'application/json', prefer: 'respond-async' }
  }

  /** Posts a body, or without one reads. */
  call<Reply>(path: string, body?: object): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const read = (response: IncomingMessage): void => {
        let text = ''
        response.setEncoding('utf8')
        response.on('data', (part: string) => (text += part))
        response.on('end', () => {
          if ((response.statusCode ?? 0) < 300) resolve(JSON.parse(text) as Reply)
          else reject(new Error(`${path} answered ${response.statusCode}: ${text}`))
        })
      }
      const outgoing = request(
        { host: this.host, port: this.port, path, method: body ? 'POST' : 'GET', headers: this.headers, agent: keptOpen },
        read,
      )
      outgoing.on('error', reject)
      outgoing.end(body ? JSON.stringify(body) : undefined)
    })
  }
}

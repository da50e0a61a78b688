// The agents' benchmark installs this package, and its other subjects use it too.
declare module 'ws' {
  import { EventEmitter } from 'node:events'

  export default class WebSocket extends EventEmitter {
    constructor(address: string)
    send(text: string): void
    terminate(): void
  }
}

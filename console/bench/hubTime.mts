// HAPI's benchmark does not say how much processor time its hub takes for a read. Loaded into that
// benchmark by NODE_OPTIONS, this watches its requests, and prints the figure as a second JSON object.
import type { ChildProcess } from 'node:child_process'
import { subscribe } from 'node:diagnostics_channel'
import { writeSync } from 'node:fs'
import type { ClientRequest } from 'node:http'
import { processorMsOf } from './processor.mjs'

const statusRead = /^\/api\/sessions\/[^/]+$/

let hub: ChildProcess | undefined
let reads = 0
let beganAt = 0
let readMs: number | undefined

subscribe('child_process', (message) => {
  hub = (message as { process: ChildProcess }).process
})

subscribe('http.client.request.start', (message) => {
  if (hub?.pid === undefined || readMs !== undefined) return
  if (statusRead.test((message as { request: ClientRequest }).request.path)) {
    if (reads++ === 0) beganAt = processorMsOf(hub.pid)
  } else if (reads > 0) {
    readMs = (processorMsOf(hub.pid) - beganAt) / reads
  }
})

process.on('exit', () => {
  if (readMs !== undefined) writeSync(1, JSON.stringify({ readMs }))
})

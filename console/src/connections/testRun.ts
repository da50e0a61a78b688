// An owner's run of one tool. Arguments and results stay JSON text, so that no number is rounded.
import { api, reply } from '../api/client'
import type { Execution, TestRun } from '../api/schema'
import { indented, memberText } from '../lib/jsonText'
import { pathOf } from './connections'

export interface Run extends Execution {
  text: string
}

interface Schema {
  type?: unknown
  default?: unknown
  enum?: unknown[]
  properties?: Record<string, Schema | null>
  required?: unknown[]
}

const blanks: Record<string, unknown> = { string: '', number: 0, integer: 0, boolean: false, array: [], object: {} }

/** The required arguments, and those with a default. The schema is a server's, so it may be anything. */
export function sampleArguments(inputSchema: unknown): string {
  const { properties, required } = (inputSchema ?? {}) as Schema
  const members = Object.entries(properties ?? {})
    .filter(([name, schema]) => (Array.isArray(required) && required.includes(name)) || schema?.default !== undefined)
    .map(([name, schema]) => [name, schema?.default ?? schema?.enum?.[0] ?? blanks[String([schema?.type].flat()[0])] ?? null])
  return JSON.stringify(Object.fromEntries(members), null, 2)
}

function runOf(json: string): Run {
  const execution = JSON.parse(json) as Execution
  const { content } = execution.result ?? {}
  const parts = Array.isArray(content) ? (content as ({ type?: unknown; text?: unknown } | null)[]) : []
  const said = parts
    .map((part) => (typeof part?.text === 'string' ? part.text : `(${JSON.stringify(part?.type)} content, not shown)`))
    .join('\n\n')
  return {
    ...execution,
    text: execution.preview ? execution.preview + '…' : said || indented(memberText(json, 'result', 'structuredContent')),
  }
}

function checkObject(text: string): void {
  try {
    JSON.parse(text)
  } catch (error) {
    throw new Error(`The arguments are not valid JSON. ${(error as Error).message}`, { cause: error })
  }
  if (!text.startsWith('{')) throw new Error('The arguments must be a JSON object, in braces.')
}

export async function startRun(connectionId: string, body: TestRun, typedArguments: string): Promise<Run> {
  const text = typedArguments.trim() || '{}'
  checkObject(text)
  const bodySerializer = (): string => `{"arguments":${text},${JSON.stringify(body).slice(1)}`
  return runOf(
    await reply(api.POST('/v1/connections/{connectionId}/test-runs', { ...pathOf(connectionId), body, bodySerializer, parseAs: 'text' })),
  )
}

export async function readRun(callId: string): Promise<Run> {
  return runOf(await reply(api.GET('/v1/tool-calls/{callId}', { params: { path: { callId } }, parseAs: 'text' })))
}

import { downloadZip } from 'client-zip'
import { api, ApiError, reply } from '../api/client'
import type { Export, ExportedRecord } from '../api/schema'

const triesPerPage = 4

async function readPage(cursor: string): Promise<Export> {
  for (let tries = 1; ; tries++) {
    try {
      return await reply(api.GET('/v1/account/export', { params: { query: { cursor } } }))
    } catch (error) {
      if (!(error instanceof ApiError && error.passing) || tries === triesPerPage) throw error
      await new Promise((resume) => setTimeout(resume, error.retryAfterMs || 1000))
    }
  }
}

/** A stored file has no extension. One from its type lets a double click open it. */
function extensions(records: ExportedRecord[]): Map<string, string> {
  return new Map(
    records.flatMap(({ kind, data }) => {
      if (kind === 'media') return [[`media/${String(data.uploadId)}`, /\/(?:x-)?(\w+)/.exec(String(data.contentType))?.[1] ?? '']]
      return kind === 'part' ? [[`parts/${String(data.id)}`, /\.(\w{1,8})$/.exec(String(data.name))?.[1] ?? '']] : []
    }),
  )
}

async function* entries(onProgress: (count: number) => void): AsyncGenerator<{ name: string; input: Response | Blob }> {
  const seen = new Set<string>()
  const lines = new Map<string, Blob[]>()
  const endings = new Map<string, string>()
  for (let cursor: string | null = ''; cursor !== null;) {
    const page: Export = await readPage(cursor)
    const records = page.records.filter(({ key }) => !seen.has(key) && seen.add(key))
    for (const kind of new Set(records.map((record) => record.kind))) {
      const text = records.filter((record) => record.kind === kind).map(({ key, data }) => `${JSON.stringify({ key, data })}\n`)
      lines.set(kind, [...(lines.get(kind) ?? []), new Blob(text)])
    }
    for (const [path, ending] of extensions(records)) endings.set(path, ending)
    for (const { path, url } of page.files) {
      const input = await fetch(url)
      if (input.status === 404) continue // it has expired since it was listed
      if (!input.ok) throw new Error(`The file ${path} could not be read (${input.status}). Try again.`)
      yield { name: [`files/${path}`, endings.get(path)].filter(Boolean).join('.'), input }
      onProgress(seen.add(path).size)
    }
    onProgress(seen.size)
    cursor = page.nextCursor
  }
  for (const [kind, text] of lines) yield { name: `records/${kind}.jsonl`, input: new Blob(text) }
}

/** All that the gateway holds on the account, as a ZIP. */
export async function exportArchive(onProgress: (count: number) => void): Promise<Blob> {
  let failure: unknown
  async function* watched(): ReturnType<typeof entries> {
    try {
      yield* entries(onProgress)
    } catch (error) {
      failure = error
    }
  }
  // An error inside the stream would reach us as a bare "Failed to fetch".
  const archive = await downloadZip(watched()).blob()
  if (failure instanceof Error) throw failure
  return archive
}

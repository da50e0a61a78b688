// Joins a thread's history, its commands, its parts, the outbox and the text in progress into one list, with nothing in it twice.
import { isUnfinished } from '../api/queries'
import type { CommandView, PartView, ProtocolEntry, ProtocolReply } from '../api/schema'
import { withoutFollowUps } from '../lib/text'
import type { Unsent } from '../outbox/outbox'
import type { LiveText } from './liveText'

export type Line = { key: string; entryId?: string } & (
  | { type: 'prompt'; text: string; command?: CommandView; /** The turn that it began, once that has ended. */ turnId?: string }
  | { type: 'unsent'; message: Unsent }
  | { type: 'reply'; text: string }
  | { type: 'step'; entry: ProtocolEntry }
  | { type: 'changes'; turnId: string }
  | { type: 'receipt'; turnId: string }
  | { type: 'part'; part: PartView }
  | { type: 'rule'; command: CommandView }
)

interface Sources {
  /** Absent until the machine has given any. */
  entries: ProtocolEntry[] | undefined
  complete: boolean
  commands: CommandView[]
  parts: PartView[]
  unsent: Unsent[]
  live: LiveText | undefined
  /** The gateway's own copy, which stands in while the machine is away. */
  latestReply: ProtocolReply | null | undefined
  runningTurnId: string | undefined
  latestTurnId: string | undefined
  /** What follows an ended turn: its receipt where the folder is shared, or else the changes that its host keeps. */
  afterTurn: 'receipt' | 'changes' | undefined
}

export const promptText = ({ intent, normalized }: CommandView): string | undefined =>
  normalized?.message?.text ?? intent.text ?? intent.command

/** The key stays the same from the outbox to the history, so the message never jumps. */
const promptLine = (command: CommandView, text = promptText(command) ?? ''): Line => ({
  key: command.clientRequestId + (command.deviceId ?? ''),
  type: 'prompt',
  text,
  command,
})

/** What the history does not have, and is placed in it by its time: parts, and the answers of standing rules. */
function asides(parts: PartView[], commands: CommandView[]): { at: string; line: Line }[] {
  return [
    ...parts.map((part) => ({ at: part.createdAt, line: { key: part.id, type: 'part', part } satisfies Line })),
    ...commands.flatMap((command) =>
      command.rules ? { at: command.createdAt, line: { key: command.id, type: 'rule', command } satisfies Line } : [],
    ),
  ].sort((a, b) => a.at.localeCompare(b.at))
}

const waits = (command: CommandView): boolean =>
  isUnfinished(command) && (command.status !== 'dispatched' || command.result?.waitingInT3 === true)

/** Whether the gateway has made a command of this very message. A long prompt is listed by its start. */
export const hasArrived = ({ clientRequestId, text }: Unsent, commands: CommandView[]): boolean =>
  commands.some(({ clientRequestId: id, intent, intentTruncated }) => id === clientRequestId && (intentTruncated || intent.text === text))

/** The history may know of a turn before the thread's record does. That one has only begun. */
function endedTurns(entries: ProtocolEntry[], { runningTurnId, latestTurnId }: Sources): Set<string> {
  const turns = [...new Set(entries.flatMap(({ turnId }) => turnId || []))]
  const known = latestTurnId ? turns.indexOf(latestTurnId) + 1 || turns.length : runningTurnId === undefined ? turns.length : -1
  return new Set(turns.slice(0, known).filter((turnId) => turnId !== runningTurnId))
}

/** The turn that each prompt began, by the prompt's id. On T3's protocol 1 a prompt names none, and the entry after it does. */
function turnsBegun(entries: ProtocolEntry[]): Map<string, string> {
  const begun = new Map<string, string>()
  const seen = new Set<string>()
  entries.forEach(({ id, role, kind, turnId: own }, index) => {
    const isPrompt = role === 'user' && kind === 'message'
    const next = entries[index + 1]
    const turnId = own || (isPrompt && next?.role !== 'user' && next?.turnId)
    if (!turnId) return
    if (isPrompt && !seen.has(turnId)) begun.set(id, turnId)
    seen.add(turnId)
  })
  return begun
}

export function linesOf(sources: Sources): Line[] {
  const { entries, complete, commands, parts, unsent, live, latestReply, runningTurnId, afterTurn } = sources
  const prompts = commands.filter((command) => promptText(command) !== undefined)
  const byMessage = new Map(prompts.map((command) => [command.normalized?.message?.messageId, command]))
  const shown = entries ?? (latestReply ? [standIn(latestReply)] : [])
  const ids = new Set(shown.map(({ id }) => id))
  const since = complete || !entries ? '' : (entries[0]?.createdAt ?? '')
  // Those that its host never had, or that the history has yet to show, go where they were written.
  const unplaced = prompts.filter(
    (command) => !waits(command) && !ids.has(command.normalized?.message?.messageId ?? '') && command.createdAt >= since,
  )
  const timed = asides(parts, commands).filter(({ at }) => at >= since)
  const lastOfTurn = new Map(shown.map((entry) => [entry.turnId, entry]))
  const ended = endedTurns(shown, sources)
  const begun = turnsBegun(shown)
  const turnsWithChanges = new Set(
    shown.flatMap(({ kind, status, turnId }) => (kind === 'file-change' && status !== 'declined' ? [turnId] : [])),
  )

  const lines: Line[] = []
  for (const entry of shown) {
    while (unplaced[0] && !isUnfinished(unplaced[0]) && unplaced[0].createdAt < entry.createdAt)
      lines.push(promptLine(unplaced.shift() as CommandView))
    while (timed[0] && timed[0].at < entry.createdAt) lines.push(timed.shift()?.line as Line)
    const command = byMessage.get(entry.id)
    if (command && waits(command)) continue
    const line = command ? promptLine(command, entry.text) : entryLine(entry, live)
    line.entryId = entry.id
    if (line.type === 'prompt' && ended.has(begun.get(entry.id) ?? '')) line.turnId = begun.get(entry.id)
    lines.push(line)
    const { turnId } = entry
    if (afterTurn && ended.has(turnId) && lastOfTurn.get(turnId) === entry && (afterTurn === 'receipt' || turnsWithChanges.has(turnId)))
      lines.push({ key: 'after ' + turnId, type: afterTurn, turnId })
  }
  lines.push(...unplaced.map((command) => promptLine(command)), ...timed.map(({ line }) => line))
  // The turn may be known to have ended before the history has its reply.
  if (live && entries && !ids.has(live.messageId) && (runningTurnId !== undefined || live.messageId === latestReply?.messageId))
    lines.push({ key: live.messageId, type: 'reply', text: withoutFollowUps(live.text, live.streaming) })
  lines.push(...prompts.filter(waits).map((command) => promptLine(command)))

  return [
    ...lines,
    ...unsent.flatMap((message): Line[] =>
      hasArrived(message, commands) ? [] : [{ key: message.clientRequestId + (message.refusal ?? ''), type: 'unsent', message }],
    ),
  ]
}

function entryLine(entry: ProtocolEntry, live: LiveText | undefined): Line {
  const { id: key, role, kind, text: stored, offset, streaming } = entry
  if (kind !== 'message') return { key, type: 'step', entry }
  const text = streaming && live?.messageId === key && live.text.length > stored.length ? live.text : (offset > 0 ? '…' : '') + stored
  return role === 'user' ? { key, type: 'prompt', text } : { key, type: 'reply', text: withoutFollowUps(text, streaming) }
}

function standIn({ messageId, text, truncated, createdAt }: ProtocolReply): ProtocolEntry {
  return {
    id: messageId,
    role: 'assistant',
    kind: 'message',
    text: text + (truncated ? '…' : ''),
    createdAt,
    offset: 0,
    totalBytes: 0,
    streaming: false,
    turnId: '',
  }
}

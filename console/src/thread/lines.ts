// Joins a thread's history, its commands, its parts, the outbox and the text in progress into one list, with nothing in it twice.
import { isUnfinished } from '../api/queries'
import type { CommandView, PartView, ProtocolEntry, ProtocolReply } from '../api/schema'
import { withoutFollowUps } from '../lib/text'
import type { Unsent } from '../outbox/outbox'
import type { LiveText } from './liveText'

export type Line = { key: string } & (
  | { type: 'prompt'; text: string; command?: CommandView }
  | { type: 'unsent'; message: Unsent }
  | { type: 'reply'; text: string }
  | { type: 'step'; entry: ProtocolEntry }
  | { type: 'changes'; turnId: string }
  | { type: 'part'; part: PartView }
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
  /** Whether the thread's host keeps each turn's changes. */
  diffs: boolean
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

const partLine = (part: PartView): Line => ({ key: part.id, type: 'part', part })

const waits = (command: CommandView): boolean =>
  isUnfinished(command) && (command.status !== 'dispatched' || command.result?.waitingInT3 === true)

/** Whether the gateway has made a command of this very message. A long prompt is listed by its start. */
export const hasArrived = ({ clientRequestId, text }: Unsent, commands: CommandView[]): boolean =>
  commands.some(({ clientRequestId: id, intent, intentTruncated }) => id === clientRequestId && (intentTruncated || intent.text === text))

export function linesOf({ entries, complete, commands, parts, unsent, live, latestReply, runningTurnId, diffs }: Sources): Line[] {
  const prompts = commands.filter((command) => promptText(command) !== undefined)
  const byMessage = new Map(prompts.map((command) => [command.normalized?.message?.messageId, command]))
  const shown = entries ?? (latestReply ? [standIn(latestReply)] : [])
  const ids = new Set(shown.map(({ id }) => id))
  const since = complete || !entries ? '' : (entries[0]?.createdAt ?? '')
  // Those that its host never had, or that the history has yet to show, go where they were written.
  const unplaced = prompts.filter(
    (command) => !waits(command) && !ids.has(command.normalized?.message?.messageId ?? '') && command.createdAt >= since,
  )
  const handedBack = parts.filter(({ createdAt }) => createdAt >= since)
  const lastOfTurn = new Map(shown.map((entry) => [entry.turnId, entry]))
  const turnsWithChanges = new Set(
    shown.flatMap(({ kind, status, turnId }) =>
      diffs && kind === 'file-change' && status !== 'declined' && turnId && turnId !== runningTurnId ? [turnId] : [],
    ),
  )

  const lines: Line[] = []
  for (const entry of shown) {
    while (unplaced[0] && !isUnfinished(unplaced[0]) && unplaced[0].createdAt < entry.createdAt)
      lines.push(promptLine(unplaced.shift() as CommandView))
    while (handedBack[0] && handedBack[0].createdAt < entry.createdAt) lines.push(partLine(handedBack.shift() as PartView))
    const command = byMessage.get(entry.id)
    if (command && waits(command)) continue
    lines.push(command ? promptLine(command, entry.text) : entryLine(entry, live))
    if (turnsWithChanges.has(entry.turnId) && lastOfTurn.get(entry.turnId) === entry)
      lines.push({ key: 'changes ' + entry.turnId, type: 'changes', turnId: entry.turnId })
  }
  lines.push(...unplaced.map((command) => promptLine(command)), ...handedBack.map(partLine))
  if (live && entries && !ids.has(live.messageId) && runningTurnId !== undefined)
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

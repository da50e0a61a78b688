// What we use of the agents' benchmark, which is not part of this project. e2e/bench gives its subjects.mjs this name.
import type { ChildProcess, StdioOptions } from 'node:child_process'

export interface Card {
  session: string
  id: string
}

/** What all its subjects extend. */
declare class Subject {
  /** All that the client was sent, and when. */
  events: { at: number; raw: string }[]
  /** The roles of the processes that are killed. */
  targets: string[]
  home: string
  project: string
  env: Record<string, string>
  launch(command: string, args: string[], env: Record<string, string>, stdio: StdioOptions): ChildProcess
  /** Keeps a message as shown to the client, and parses it. */
  record(raw: string): unknown
  /** Notes a card in the message that was last recorded. */
  card(session: string, id: string, detail: object): void
}

export type Base = typeof Subject

export interface Driven extends Subject {
  start(): Promise<void>
  open(prompt: string): Promise<unknown>
}

export const subjects: Record<string, new () => Driven>

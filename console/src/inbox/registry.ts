import type { InboxItem } from '../api/schema'
import type { InboxKind } from './kind'
import { approval } from './kinds/approval'
import { connection } from './kinds/connection'
import { hold } from './kinds/hold'
import { plain } from './kinds/plain'
import { question } from './kinds/question'
import { tool } from './kinds/tool'

/** By the API's name for each. A new kind is a file in kinds/, and an entry here. */
const kinds = new Map<string, InboxKind>([
  ['gateway', hold],
  ['provider', approval],
  ['question', question],
  ['connection', connection],
  ['tool', tool],
])

export const kindOf = ({ kind }: InboxItem): InboxKind => kinds.get(kind) ?? plain

import { useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { api, reply } from '../api/client'
import type { ToolAskedTool, ToolView } from '../api/schema'
import { revealed } from '../lib/text'
import { Choice } from '../ui/Field'
import { Loaded } from '../ui/Loaded'
import { Badge, Notice } from '../ui/Status'
import type { Connection } from './connections'
import { Definition } from './Definition'

async function definitionOf({ name, version }: ToolAskedTool, connections: Connection[]): Promise<ToolView> {
  for (const { id: connectionId } of connections) {
    const params = { path: { connectionId }, query: { query: name, limit: 1000 } }
    const found = (await reply(api.GET('/v1/connections/{connectionId}/catalog', { params }))).tools.find(
      (tool) => tool.version === version,
    )
    if (found) return found
  }
  throw new Error(`The definition of ${revealed(name)} could not be found. It may have changed again.`)
}

interface ChangedToolsProps {
  tools: ToolAskedTool[]
  connections: Connection[]
  accepted: boolean
  onAccept: (accepted: boolean) => void
}

/** Asked tools that are no longer what the agent asked for. They can be accepted only once they are on the screen. */
export function ChangedTools({ tools, connections, accepted, onAccept }: ChangedToolsProps): ReactNode {
  const definitions = useQuery({
    queryKey: ['definitions', tools.map(({ version }) => version)],
    queryFn: () => Promise.all(tools.map((tool) => definitionOf(tool, connections))),
    meta: { events: [] },
  })
  return (
    <>
      <Notice tone="attention">The server has changed these tools since the agent asked for them.</Notice>
      <Loaded query={definitions}>
        {(changed) => (
          <>
            {changed.map((tool) => (
              <div key={tool.name} className="card padded">
                <div className="cluster">
                  <h3 className="grow">{revealed(tool.title)}</h3>
                  <Badge tone={tool.scope === 'write' ? 'attention' : 'neutral'}>
                    {tool.scope === 'write' ? 'Write' : 'Read'}, {tool.permission === 'allowed' ? 'allowed' : 'asks first'}
                  </Badge>
                </div>
                <Definition tool={tool} />
              </div>
            ))}
            <Choice
              type="checkbox"
              label="Accept them as they are now"
              checked={accepted}
              onChange={(event) => onAccept(event.target.checked)}
            />
          </>
        )}
      </Loaded>
    </>
  )
}

import { useMutation, useQuery } from '@tanstack/react-query'
import { ArrowDown, ArrowUp, X } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { useActions } from '../actions/actions'
import { api, reply } from '../api/client'
import { showSaved } from '../api/queryClient'
import type { ControlItem, ControlLayout, DeviceControls, DeviceView } from '../api/schema'
import { moved } from '../lib/list'
import { Button, LinkButton } from '../ui/Button'
import { SelectField } from '../ui/Field'
import { List } from '../ui/List'
import { Loaded } from '../ui/Loaded'
import { Notice } from '../ui/Status'
import { deviceEvents, modelOf, pathOf } from './devices'
import { ScreenPreview } from './ScreenPreview'

const builtIn: ControlItem[] = [
  { id: 'system_status', kind: 'status', label: 'Status' },
  { id: 'system_stop', kind: 'stop', label: 'Stop run' },
  { id: 'system_reset', kind: 'reset', label: 'Reset' },
]

function Delivery({ explicit, revision, appliedRevision, lastAckStatus, lastAckError }: ControlLayout): ReactNode {
  if (!explicit) return <Notice>It has no layout yet, and offers its one-press prompt and command.</Notice>
  if (appliedRevision === revision) return <Notice tone="success">The controller has this layout.</Notice>
  if (lastAckStatus === 'rejected') return <Notice tone="attention">The controller has not taken this layout. {lastAckError}</Notice>
  return <Notice tone="info">Saved. The controller has not confirmed it yet.</Notice>
}

function Editor({ device, saved: { layout, controls, limits } }: { device: DeviceView; saved: DeviceControls }): ReactNode {
  const actions = useActions().data ?? []
  const [draft, setDraft] = useState<ControlItem[]>()
  const items = draft ?? layout.items
  const save = useMutation({
    mutationFn: () => reply(api.PUT('/v1/devices/{deviceId}/controls', { ...pathOf(device.id), body: { items } })),
    meta: { showsOwnError: true },
    onSuccess: async (stored) => {
      await showSaved(['devices', device.id, 'layout'], stored)
      setDraft(undefined)
    },
  })
  const usualName = ({ id, actionId }: ControlItem): string =>
    (actionId ? actions.find((action) => action.id === actionId) : builtIn.find((item) => item.id === id))?.label ?? ''
  const offered = [...actions.map(({ id }): ControlItem => ({ id, kind: 'action', actionId: id })), ...builtIn].filter(
    (candidate) => !items.some(({ id, actionId }) => id === candidate.id || actionId === candidate.id),
  )
  const shown = (item: ControlItem): string =>
    Array.from(item.label?.trim() || usualName(item))
      .slice(0, limits.labelCharacters)
      .join('')
  const full = items.length >= limits.menuItems
  return (
    <>
      <ScreenPreview model={modelOf(device)} labels={items.map(shown)} />
      {draft ? <Notice tone="attention">Not saved yet.</Notice> : <Delivery {...layout} />}
      {items.length > 0 && (
        <List>
          {items.map((item, index) => {
            const name = usualName(item)
            const reason = controls.find(({ id }) => id === item.id)?.reason
            return (
              <li key={item.id} className="row row-tight">
                <span className="row-text">
                  <input
                    className="input"
                    aria-label={`Label of ${name}`}
                    placeholder={name}
                    value={item.label ?? ''}
                    onChange={(event) => setDraft(items.with(index, { ...item, label: event.target.value }))}
                  />
                  {reason && <span className="small muted">{reason}</span>}
                </span>
                <Button icon={ArrowUp} label={`Move ${name} up`} disabled={index === 0} onClick={() => setDraft(moved(items, index, -1))} />
                <Button
                  icon={ArrowDown}
                  label={`Move ${name} down`}
                  disabled={index === items.length - 1}
                  onClick={() => setDraft(moved(items, index, 1))}
                />
                <Button icon={X} label={`Remove ${name}`} onClick={() => setDraft(items.toSpliced(index, 1))} />
              </li>
            )
          })}
        </List>
      )}
      <SelectField
        label="Add a control"
        hint={`${items.length} of at most ${limits.menuItems}.`}
        value=""
        disabled={full || offered.length === 0}
        onChange={(event) => setDraft([...items, ...offered.filter(({ id }) => id === event.target.value)])}
      >
        <option value="">Choose…</option>
        {offered.map((item) => (
          <option key={item.id} value={item.id}>
            {usualName(item)}
          </option>
        ))}
      </SelectField>
      {save.error && <Notice tone="danger">{save.error.message}</Notice>}
      <div className="cluster">
        <Button variant="primary" disabled={!draft && layout.explicit} busy={save.isPending} onClick={() => save.mutate()}>
          Save the layout
        </Button>
        {draft ? <Button onClick={() => setDraft(undefined)}>Discard</Button> : <LinkButton to="/actions">Make an action</LinkButton>}
      </div>
    </>
  )
}

export function LayoutEditor({ device }: { device: DeviceView }): ReactNode {
  const query = useQuery({
    queryKey: ['devices', device.id, 'layout'],
    queryFn: () => reply(api.GET('/v1/devices/{deviceId}/controls', pathOf(device.id))),
    staleTime: 0,
    meta: { events: deviceEvents },
  })
  return <Loaded query={query}>{(saved) => <Editor device={device} saved={saved} />}</Loaded>
}

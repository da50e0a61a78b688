import { ChevronDown } from 'lucide-react'
import type { ReactNode } from 'react'
import type { CatalogueHarness, ProtocolCapabilities, ProtocolModelSelection } from '../api/schema'
import { inWords } from '../lib/text'
import type { Tone } from '../ui/tone'

export interface Settings {
  runtimeMode: string
  interactionMode: string
  modelSelection: ProtocolModelSelection | null
}

export const runtimeModes: Record<string, { name: string; meaning: string }> = {
  'approval-required': { name: 'Ask first', meaning: 'The agent asks before it runs a command or changes a file.' },
  'auto-accept-edits': { name: 'Auto-edit', meaning: 'The agent changes files without asking.' },
  auto: { name: 'Auto', meaning: 'The agent decides for itself which actions to ask about.' },
  'full-access': { name: 'Full access', meaning: 'The agent runs any command and changes any file without asking.' },
}

export const interactionModes: Record<string, string> = { default: 'Build', plan: 'Plan' }

/** The modes that an agent has. Full access is listed even where it is off, to say why. */
export function runtimeModeOptions(can: ProtocolCapabilities | undefined): { value: string; name: string; disabled?: boolean }[] {
  return Object.entries(runtimeModes).flatMap(([value, { name }]) => {
    if (!can || can.runtimeModes.includes(value)) return [{ value, name }]
    return value === 'full-access' ? [{ value, name: `${name} (needs --allow-full-access)`, disabled: true }] : []
  })
}

interface PickerProps {
  label: string
  value: string
  /** What is shown for a value that is not among the options. */
  unlisted: string
  options: { value: string; name: string; group?: string; disabled?: boolean }[]
  tone?: Tone
  disabled: boolean
  onChange: (value: string) => void
}

function Picker({ label, value, unlisted, options, tone = 'neutral', disabled, onChange }: PickerProps): ReactNode {
  const chosen = options.find((option) => option.value === value)
  const inGroup = (name: string | undefined): ReactNode =>
    options
      .filter(({ group }) => group === name)
      .map((option) => (
        <option key={option.value} value={option.value} disabled={option.disabled}>
          {option.name}
        </option>
      ))
  return (
    <span className={`picker ${tone}`}>
      <span className="one-line" aria-hidden>
        {chosen?.name ?? unlisted}
      </span>
      <ChevronDown />
      <select aria-label={label} title={label} value={value} disabled={disabled} onChange={(event) => onChange(event.target.value)}>
        {!chosen && <option value={value}>{unlisted}</option>}
        {inGroup(undefined)}
        {[...new Set(options.flatMap(({ group }) => group ?? []))].map((group) => (
          <optgroup key={group} label={group}>
            {inGroup(group)}
          </optgroup>
        ))}
      </select>
    </span>
  )
}

const modelValue = (instanceId: string | undefined, model: string | undefined): string => JSON.stringify({ instanceId, model })

interface PickersProps {
  agents: CatalogueHarness[]
  /** Absent for T3 Code. */
  can: ProtocolCapabilities | undefined
  settings: Settings
  disabled?: boolean
  onChange: (change: Partial<Settings>) => void
}

export function Pickers({
  agents,
  can,
  settings: { runtimeMode, interactionMode, modelSelection },
  disabled = false,
  onChange,
}: PickersProps): ReactNode {
  const models = agents.flatMap(({ instanceId, label, available, unavailableReason, models }) =>
    models.map(({ slug, name }) => ({
      value: modelValue(instanceId, slug),
      name: name || slug,
      group: available ? label : `${label} (${unavailableReason})`,
      disabled: !available,
    })),
  )
  const interactions = Object.entries(interactionModes).filter(([value]) => !can || can.interactionModes.includes(value))
  return (
    <>
      <Picker
        label="Permissions"
        value={runtimeMode}
        unlisted={inWords(runtimeMode)}
        options={runtimeModeOptions(can)}
        tone={runtimeMode === 'approval-required' ? 'neutral' : 'attention'}
        disabled={disabled}
        onChange={(value) => onChange({ runtimeMode: value })}
      />
      {interactions.length > 1 && (
        <Picker
          label="Mode"
          value={interactionMode}
          unlisted={inWords(interactionMode)}
          options={interactions.map(([value, name]) => ({ value, name }))}
          disabled={disabled}
          onChange={(value) => onChange({ interactionMode: value })}
        />
      )}
      <Picker
        label="Model"
        value={modelValue(modelSelection?.instanceId, modelSelection?.model)}
        unlisted={modelSelection?.model ?? 'Default model'}
        options={models}
        disabled={disabled}
        onChange={(value) => onChange({ modelSelection: JSON.parse(value) as ProtocolModelSelection })}
      />
    </>
  )
}

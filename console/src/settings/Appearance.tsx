import { ListChecks } from 'lucide-react'
import type { ReactNode } from 'react'
import { useSession } from '../api/queries'
import { paletteKeys } from '../shell/paletteState'
import { Facts } from '../ui/Facts'
import { SelectField } from '../ui/Field'
import { List, Row } from '../ui/List'
import { Section } from '../ui/Page'
import { setTheme, useTheme, type Theme } from '../ui/theme'

export function Appearance(): ReactNode {
  const { gateway, user } = useSession().data ?? {}
  return (
    <>
      <div className="card padded">
        <SelectField label="Theme" value={useTheme()} onChange={(event) => setTheme(event.target.value as Theme)}>
          <option value="system">As the system</option>
          <option value="light">Light</option>
          <option value="dark">Dark</option>
        </SelectField>
      </div>
      <List>
        <Row lead={<ListChecks />} to="/setup" title="Guided setup" detail="From a first machine to a first reply, in six steps." />
      </List>
      <Section title="Keyboard">
        <div className="card padded">
          <Facts facts={{ 'Command palette': paletteKeys, Send: 'Enter', 'New line': 'Shift Enter' }} />
        </div>
      </Section>
      <Section title="Gateway">
        <div className="card padded">
          <Facts facts={{ Address: gateway?.baseUrl, Version: gateway?.version, 'Signed in as': user?.email }} />
        </div>
      </Section>
    </>
  )
}

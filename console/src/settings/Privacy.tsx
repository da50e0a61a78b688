import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { api, reply } from '../api/client'
import { showSaved } from '../api/queryClient'
import type { MediaProvider } from '../api/schema'
import { inBytes, plural } from '../lib/text'
import { useMediaSettings } from '../media/reads'
import { SelectField } from '../ui/Field'
import { List, Row } from '../ui/List'
import { Loaded } from '../ui/Loaded'
import { Section } from '../ui/Page'
import { Badge } from '../ui/Status'
import { toast } from '../ui/toast'

const usualDays = [1, 7, 30, 90, 365]

export function Privacy(): ReactNode {
  const keep = useMutation({
    mutationFn: (mediaRetentionDays: number | null) => reply(api.PUT('/v1/settings/privacy', { body: { mediaRetentionDays } })),
    onSuccess: async (saved) => {
      await showSaved(['mediaSettings'], saved)
      toast('Saved.')
    },
  })
  return (
    <Loaded query={useMediaSettings()}>
      {({ privacy: { mediaRetentionDays: days }, storage, transcription, vision }) => (
        <>
          <Section title="Recordings and pictures">
            <div className="card padded">
              <SelectField
                label="Keep new ones"
                hint="Each file keeps the date that it was given when it was uploaded."
                value={days ?? ''}
                onChange={({ target: { value } }) => keep.mutate(value ? Number(value) : null)}
              >
                {[...new Set([...usualDays, days ?? 1])].map((count) => (
                  <option key={count} value={count}>
                    For {plural(count, 'day')}
                  </option>
                ))}
                <option value="">Until I delete them</option>
              </SelectField>
            </div>
            <List>
              <Row
                to="/media"
                title={plural(storage.files, 'file')}
                detail={`${inBytes(storage.usedBytes)} of ${inBytes(storage.limitBytes)}`}
              />
            </List>
          </Section>
          <Section title="Who else receives them" description="The gateway's operator sets these.">
            <List>
              <Reader title="Transcription" {...transcription} />
              <Reader title="Describing pictures, when you ask" {...vision} />
            </List>
          </Section>
        </>
      )}
    </Loaded>
  )
}

const readers: Record<string, string> = {
  command: "A program on the gateway's own machine.",
  openai: 'OpenAI, or the compatible server that the gateway is set to.',
  parakeet: 'The Parakeet server that the gateway is set to.',
}

function Reader({ title, provider: engine, available, reason }: MediaProvider & { title: string }): ReactNode {
  return (
    <Row title={title} detail={available ? readers[engine ?? ''] : reason}>
      <Badge tone={available ? 'success' : 'neutral'}>{available ? 'On' : 'Off'}</Badge>
    </Row>
  )
}

import type { ReactNode } from 'react'
import type { InsightLatency, InsightSummary } from '../api/schema'
import { plural } from '../lib/text'
import { BarChart } from '../ui/BarChart'
import { Facts } from '../ui/Facts'
import { List, Row } from '../ui/List'
import { Section } from '../ui/Page'

export const duration = (ms: number): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toLocaleString()} s`)

export const percent = (share: number): string => share.toLocaleString([], { style: 'percent', maximumFractionDigits: 1 })

const spread = ({ medianMs, p95Ms }: InsightLatency): ReactNode =>
  medianMs !== null &&
  p95Ms !== null && (
    <>
      {duration(medianMs)} median <span className="block small muted">95% within {duration(p95Ms)}</span>
    </>
  )

const dayName = (date: string): string => new Date(date).toLocaleDateString([], { month: 'short', day: 'numeric', timeZone: 'UTC' })

/** The counts that are not zero, on one line. */
const line = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .flatMap(([name, count]) => (count > 0 ? [`${count.toLocaleString()} ${name}`] : []))
    .join(' · ')

export function Figures({ summary: { commands, environments, devices, media } }: { summary: InsightSummary }): ReactNode {
  const { buckets } = commands.dispatch
  return (
    <>
      <Section title="Commands">
        <div className="card padded">
          <Facts
            facts={{
              'In all': commands.total.toLocaleString(),
              Failed: commands.failureRatio !== null && percent(commands.failureRatio),
              'Time to acknowledge': spread(commands.acknowledgement),
              'Time to reach an agent': spread(commands.dispatch),
            }}
          />
        </div>
        <BarChart
          title="Ended each day (UTC)"
          series={[
            ['Completed', 'success'],
            ['Failed', 'danger'],
            ['Other', 'neutral'],
          ]}
          bars={commands.days.map(({ date, completed, failed, other }, index) => ({
            name: dayName(date),
            tick: index % 7 === 1 ? dayName(date) : undefined,
            amounts: [completed, failed, other],
          }))}
        />
        <BarChart
          title="Time to reach an agent, in seconds"
          series={[['Commands', 'info']]}
          bars={buckets.map(({ upToMs, count }, index) => {
            const end = upToMs ?? buckets[index - 1]?.upToMs ?? 0
            return {
              name: `${upToMs ? 'Up to' : 'Over'} ${duration(end)}`,
              tick: `${upToMs ? '≤' : '>'}${(end / 1000).toLocaleString()}`,
              amounts: [count],
            }
          })}
        />
      </Section>
      <Section title="Right now">
        <List>
          <Row
            to="/environments"
            title={plural(environments.total, 'environment')}
            detail={line({ reachable: environments.reachable, 'not reachable': environments.total - environments.reachable })}
          />
          <Row
            to="/devices"
            title={plural(devices.total, 'controller')}
            detail={line({
              online: devices.total - devices.missing - devices.revoked,
              offline: devices.missing,
              revoked: devices.revoked,
              'low on battery': devices.lowBatteryDevices,
            })}
          />
          <Row
            to="/media"
            title={plural(media.total, 'recording or picture', 'recordings and pictures')}
            detail={line({
              'without text yet': media.pendingProcessing,
              failed: media.failedProcessing,
              'expiring within a week': media.expiringSoon,
            })}
          />
        </List>
      </Section>
    </>
  )
}

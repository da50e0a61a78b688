import './BarChart.css'
import type { ReactNode } from 'react'
import type { Tone } from './tone'

interface Bar {
  name: string
  /** Shown under the bar. Most bars of a long chart have none. */
  tick?: string
  /** One for each series, from the bottom up. */
  amounts: number[]
}

interface BarChartProps {
  title: string
  series: [name: string, tone: Tone][]
  bars: Bar[]
}

const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0)

/** Stacked bars. A screen reader gets the same figures as a list. */
export function BarChart({ title, series, bars }: BarChartProps): ReactNode {
  const top = Math.max(...bars.map(({ amounts }) => sum(amounts)))
  const inWords = ({ name, amounts }: Bar): string =>
    `${name}: ${series.map(([counted], index) => `${amounts[index]?.toLocaleString()} ${counted.toLowerCase()}`).join(', ')}`
  return (
    <figure className="bar-chart card padded stack">
      <figcaption className="cluster">
        <span className="grow row-title">{title}</span>
        {series.length > 1 &&
          series.map(([name, tone]) => (
            <span key={name} className={`bar-chart-key small ${tone}`}>
              {name}
            </span>
          ))}
      </figcaption>
      <div className="bar-chart-plot" aria-hidden>
        <span className="bar-chart-top">{top > 0 ? top.toLocaleString() : 'None yet'}</span>
        {bars.map((bar) => (
          <div key={bar.name} className="bar-chart-bar" title={inWords(bar)}>
            {series.map(
              ([name, tone], index) =>
                Boolean(bar.amounts[index]) && (
                  <span key={name} className={tone} style={{ height: `${(100 * (bar.amounts[index] ?? 0)) / top}%` }} />
                ),
            )}
            {bar.tick && <small>{bar.tick}</small>}
          </div>
        ))}
      </div>
      <ul className="visually-hidden">{bars.map((bar) => sum(bar.amounts) > 0 && <li key={bar.name}>{inWords(bar)}</li>)}</ul>
    </figure>
  )
}

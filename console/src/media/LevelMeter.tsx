import './LevelMeter.css'
import { useEffect, useState, type ReactNode } from 'react'
import type { Recorder } from './recorder'

const bars = 60
const everyMs = 70

/** The last few seconds' loudness, and how long it has been. */
export function LevelMeter({ recorder }: { recorder: Recorder }): ReactNode {
  const [{ levels, seconds }, setSeen] = useState({ levels: Array<number>(bars).fill(0), seconds: 0 })
  useEffect(() => {
    const timer = setInterval(() => {
      const level = recorder.level()
      const seconds = Math.floor(recorder.seconds())
      setSeen(({ levels }) => ({ levels: [...levels.slice(1), level], seconds }))
    }, everyMs)
    return () => clearInterval(timer)
  }, [recorder])
  return (
    <div className="level">
      <span className="small">
        {Math.floor(seconds / 60)}:{String(seconds % 60).padStart(2, '0')}
      </span>
      <div className="level-bars" role="meter" aria-label="Microphone level" aria-valuenow={Math.round(100 * (levels.at(-1) ?? 0))}>
        {levels.map((level, index) => (
          <span key={index} style={{ height: 3 + 23 * level }} />
        ))}
      </div>
    </div>
  )
}

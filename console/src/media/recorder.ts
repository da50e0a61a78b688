import { underWay } from '../lib/underWay'

/** Why a microphone or camera did not open, in words. */
export function explainCapture(error: unknown, device: 'microphone' | 'camera'): string {
  const reasons: Record<string, string> = {
    NotAllowedError: `The ${device} is blocked for this site. Allow it in the browser's settings, then try again.`,
    NotFoundError: `This device has no ${device}.`,
    NotReadableError: `The ${device} is in use by another program.`,
  }
  return reasons[(error as Error).name] ?? `The ${device} did not open. ${(error as Error).message}`
}

export interface Recorder {
  /** How loud it is now, from 0 to 1. */
  level: () => number
  seconds: () => number
  /** Releases the microphone. It can be called again. */
  stop: () => Promise<File>
}

const quietestDecibels = -55

/** Records in whatever format this browser prefers. The gateway goes by the bytes. */
export async function record(onEnded: () => void): Promise<Recorder> {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } })
  const recorder = new MediaRecorder(stream, { audioBitsPerSecond: 48_000 })
  const sound = new AudioContext()
  const analyser = sound.createAnalyser()
  const samples = new Float32Array(analyser.fftSize)
  sound.createMediaStreamSource(stream).connect(analyser)
  const recorded = new Promise<File>((resolve) => {
    recorder.ondataavailable = ({ data }) => {
      stream.getTracks().forEach((track) => track.stop())
      void sound.close()
      resolve(new File([data], '', { type: data.type || 'audio/webm' }))
    }
  })
  // A call, or a headset that is pulled out, ends it too.
  stream.getTracks().forEach((track) => (track.onended = onEnded))
  recorder.start()
  void underWay(recorded)
  const startedAt = performance.now()
  return {
    level() {
      analyser.getFloatTimeDomainData(samples)
      const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length
      return Math.max(0, 1 - (10 * Math.log10(power)) / quietestDecibels)
    },
    seconds: () => (performance.now() - startedAt) / 1000,
    stop() {
      if (recorder.state !== 'inactive') recorder.stop()
      return recorded
    },
  }
}

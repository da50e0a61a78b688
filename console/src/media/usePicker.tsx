import { useRef, useState, type ReactNode } from 'react'
import { CameraDialog } from './CameraDialog'

interface Picker {
  takePhoto: () => void
  chooseFiles: () => void
  /** To be rendered beside the buttons that call those. */
  picker: ReactNode
}

export function usePicker(onPicked: (files: File[], source?: 'browser_camera') => void, pictures = true): Picker {
  const camera = useRef<HTMLInputElement>(null)
  const chooser = useRef<HTMLInputElement>(null)
  const [webcamOpen, setWebcamOpen] = useState(false)
  // A phone's own camera is better than any page's, and works on plain HTTP too.
  const takePhoto = (): void =>
    matchMedia('(pointer: coarse)').matches || !isSecureContext ? camera.current?.click() : setWebcamOpen(true)

  function picked(input: HTMLInputElement, source?: 'browser_camera'): void {
    onPicked([...(input.files ?? [])], source)
    input.value = ''
  }

  const picker = (
    <>
      <input
        ref={camera}
        hidden
        type="file"
        accept="image/*"
        capture="environment"
        onChange={({ target }) => picked(target, 'browser_camera')}
      />
      <input
        ref={chooser}
        hidden
        type="file"
        accept={pictures ? 'image/*,audio/*,.heic,.heif' : 'audio/*'}
        multiple
        onChange={({ target }) => picked(target)}
      />
      {webcamOpen && <CameraDialog onTaken={(photo) => onPicked([photo], 'browser_camera')} onClose={() => setWebcamOpen(false)} />}
    </>
  )
  return { takePhoto, chooseFiles: () => chooser.current?.click(), picker }
}

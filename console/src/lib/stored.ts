// Values in localStorage that every tab follows. Each has a key of its own, so that two tabs never overwrite each other's.
import { useMemo, useSyncExternalStore } from 'react'
import { toast } from '../ui/toast'

const namespace = 'agent-controller.'
const listeners = new Set<() => void>()
/** What the browser refused to store. It lasts as long as the page. */
const unsaved = new Map<string, string>()

const announce = (): void => listeners.forEach((changed) => changed())
addEventListener('storage', announce)

export function onStoredChange(changed: () => void): () => void {
  listeners.add(changed)
  return () => listeners.delete(changed)
}

const raw = (key: string): string => unsaved.get(key) ?? localStorage.getItem(namespace + key) ?? 'null'

function keys(prefix: string): string[] {
  const saved = Object.keys(localStorage).flatMap((key) => (key.startsWith(namespace) ? [key.slice(namespace.length)] : []))
  return [...new Set([...saved, ...unsaved.keys()])].filter((key) => key.startsWith(prefix)).sort()
}

const rawList = (prefix: string): string => `[${keys(prefix).map(raw).join()}]`

export const hasUnsaved = (): boolean => unsaved.size > 0

export const readStored = <T>(key: string): T | null => JSON.parse(raw(key)) as T | null

export const listStored = <T>(prefix: string): T[] => JSON.parse(rawList(prefix)) as T[]

/** null removes the value. */
export function writeStored(key: string, value: unknown): void {
  try {
    if (value === null) localStorage.removeItem(namespace + key)
    else localStorage.setItem(namespace + key, JSON.stringify(value))
    unsaved.delete(key)
  } catch {
    if (unsaved.size === 0) toast("This browser's storage is full. What you type will not survive a reload.", 'danger')
    unsaved.set(key, JSON.stringify(value))
  }
  announce()
}

export function clearStored(prefix: string): void {
  for (const key of keys(prefix)) writeStored(key, null)
}

function useParsed<T>(read: () => string): T {
  const text = useSyncExternalStore(onStoredChange, read)
  return useMemo(() => JSON.parse(text) as T, [text])
}

export const useStored = <T>(key: string): T | null => useParsed<T | null>(() => raw(key))

export const useStoredList = <T>(prefix: string): T[] => useParsed<T[]>(() => rawList(prefix))

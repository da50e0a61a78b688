// Work that only this page has, such as a recording that is not stored yet. A reload would lose it.
let count = 0

export const isWorkUnderWay = (): boolean => count > 0

export async function underWay<T>(work: Promise<T>): Promise<T> {
  count++
  try {
    return await work
  } finally {
    count--
  }
}

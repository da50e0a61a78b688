// Takes the place of the agents' benchmark's list of subjects, and adds ours.
import { Apart, Together } from './ours.mjs'
import { subjects as rivals } from './rivals.mjs'

export const subjects: typeof rivals = { ...rivals, ours: Together, apart: Apart }

// What we use of the agents' benchmark, which is not part of this project.

/** A prompt that its model knows, and the last word of the reply. */
export function turn(kind: 'echo'): { text: string; end: string }

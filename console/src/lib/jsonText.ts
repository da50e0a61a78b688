// JSON that is handled as text, because parsing it would round large numbers.
const tokensOf = (json: string): string[] => json.match(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]|[^\s"{}[\],:]+/g) ?? []

const step = (token: string): number => Number(token === '{' || token === '[') - Number(token === '}' || token === ']')

/** Beyond this a phone has no room left for the values. */
const maxIndent = 8

/** Lays out valid JSON with one value on each line. */
export function indented(json: string): string {
  let depth = 0
  const newLine = (): string => '\n' + '  '.repeat(Math.min(depth, maxIndent))
  return tokensOf(json)
    .map((token) => {
      depth += step(token)
      if (step(token) < 0) return newLine() + token
      if (step(token) > 0 || token === ',') return token + newLine()
      return token === ':' ? ': ' : token
    })
    .join('')
}

/** The text of a nested member of valid JSON, or '' without it. */
export function memberText(json: string, ...path: string[]): string {
  return path.reduce(member, tokensOf(json)).join('')
}

function member(tokens: string[], name: string): string[] {
  const key = JSON.stringify(name)
  let depth = 0
  let start = 0
  for (const [index, token] of tokens.entries()) {
    if (depth === 1 && start > 0 && (token === ',' || token === '}')) return tokens.slice(start, index)
    if (depth === 1 && token === ':' && tokens[index - 1] === key) start = index + 1
    depth += step(token)
  }
  return []
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

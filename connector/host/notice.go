package host

import "strings"

// NoticeMark begins a note of ours at the start of a prompt, which ends with "]" and an empty line. It stays in the transcript.
const NoticeMark = "[Agent Controller: "

// WithoutNotice is a prompt as its sender wrote it.
func WithoutNotice(prompt string) string {
	if _, rest, found := strings.Cut(prompt, "]\n\n"); found && strings.HasPrefix(prompt, NoticeMark) {
		return rest
	}
	return prompt
}

package t3

import (
	"cmp"
	"encoding/json"
	"regexp"
	"unicode/utf16"

	"agentcontroller/shared/protocol"
)

// toolInputUnits is where T3 cuts the input of a Claude tool, with no mark on a command.
const toolInputUnits = 400

var toolSummary = regexp.MustCompile(`(?s)^([\w-]+): (.*)$`)

// readToolSummary undoes T3's "Tool: input", so that the command or file is judged, and a cut one is known as cut.
func readToolSummary(b protocol.Blocker) protocol.Blocker {
	match := toolSummary.FindStringSubmatch(b.Detail)
	if match == nil {
		return b
	}
	tool, input := match[1], match[2]
	b.Truncated = len(utf16.Encode([]rune(input))) == toolInputUnits
	switch {
	case tool == "Bash" && b.RequestKind == "command":
		b.Detail = input
	case tool == "Read" && b.RequestKind == "file-read":
		var read struct {
			Path string `json:"file_path"`
		}
		_ = json.Unmarshal([]byte(input), &read) // protocol 2 gives the bare path
		b.Detail = cmp.Or(read.Path, input)
	}
	return b
}

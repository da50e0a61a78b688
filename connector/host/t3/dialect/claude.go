package dialect

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

// toolInputUnits is where T3 cuts the input of a Claude tool, with no mark on a command.
const toolInputUnits = 400

var (
	toolSummary = lazy.Regexp(`(?s)^([\w-]+): (.*)$`)
	leadingPath = lazy.Regexp(`^\{"file_path":("(?:[^"\\]|\\.)*")`)
	// anyPath is for a step's input, whose keys T3 may have sorted. It cannot match inside a string, where quotes are escaped.
	anyPath = lazy.Regexp(`[{,]"file_path":("(?:[^"\\]|\\.)*")`)
)

// readToolSummary undoes T3's "Tool: input", so that the command or file is judged, and a cut one is known as cut.
func readToolSummary(b protocol.Blocker) protocol.Blocker {
	match := toolSummary().FindStringSubmatch(b.Detail)
	if match == nil {
		return b
	}
	tool := match[1]
	input := match[2]
	b.Truncated = isCut(input)
	switch path := pathIn(input); {
	case tool == "Bash" && b.RequestKind == "command":
		b.Detail = input
	case tool == "Read" && b.RequestKind == "file-read" && path != "":
		b.Detail = path
	case slices.Contains([]string{"Edit", "MultiEdit", "Write"}, tool) && b.RequestKind == "file-change" && path != "":
		b.Detail = path
		b.Diff = cmp.Or(b.Diff, input)
	}
	return b
}

// pathIn reads the file from a tool's input, which is a bare path or JSON that may have been cut.
func pathIn(input string) string {
	if strings.HasPrefix(input, "{") || isCut(input) {
		return quotedPath(leadingPath(), input)
	}
	return input
}

// quotedPath decodes the JSON string that a pattern captures, if it does.
func quotedPath(pattern *regexp.Regexp, text string) (path string) {
	if quoted := pattern.FindStringSubmatch(text); quoted != nil {
		_ = json.Unmarshal([]byte(quoted[1]), &path) // what is no string is no path
	}
	return path
}

func isCut(input string) bool { return len(utf16.Encode([]rune(input))) == toolInputUnits }

package dialect

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsAreMatchedWithTheirApprovalsAndEnds(t *testing.T) {
	for name, c := range map[string]struct {
		activities string
		want       []string
	}{
		"Claude Code's, which start empty and side by side": {`
			{"kind":"tool.started","payload":{"itemType":"command_execution","detail":"Bash: {}"}},
			{"kind":"tool.started","payload":{"itemType":"command_execution","detail":"Bash: {}"}},
			{"kind":"approval.requested","payload":{"requestId":"r","requestKind":"command","detail":"Bash: git push -f"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","detail":"Bash: ls"}},
			{"kind":"approval.resolved","payload":{"requestId":"r","decision":"decline"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","detail":"Bash: git push -f"}}`,
			[]string{"Bash: git push -f: declined", "Bash: ls: completed"}},
		"the same command, declined and then allowed": {`
			{"kind":"tool.started","payload":{"itemType":"command_execution","detail":"make"}},
			{"kind":"approval.requested","payload":{"requestId":"1","requestKind":"command","detail":"make"}},
			{"kind":"approval.resolved","payload":{"requestId":"1","decision":"decline"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","detail":"make"}},
			{"kind":"tool.started","payload":{"itemType":"command_execution","detail":"make"}},
			{"kind":"approval.requested","payload":{"requestId":"2","requestKind":"command","detail":"make"}},
			{"kind":"approval.resolved","payload":{"requestId":"2","decision":"accept"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","detail":"make"}}`,
			[]string{"make: declined", "make: completed"}},
		"a declined one that never ends, and the next": {`
			{"kind":"approval.requested","payload":{"requestId":"1","requestKind":"command","detail":"rm -r x"}},
			{"kind":"approval.resolved","payload":{"requestId":"1","decision":"decline"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","detail":"ls"}}`,
			[]string{"rm -r x: declined", "ls: completed"}},
		"0.0.42's change, which starts just after its request": {`
			{"kind":"approval.requested","payload":{"requestId":"r","requestKind":"file-change"}},
			{"kind":"tool.started","payload":{"itemType":"file_change","toolCallId":"1","data":{"files":[{"path":"b.txt"}]}}},
			{"kind":"approval.resolved","payload":{"requestId":"r","decision":"accept"}},
			{"kind":"tool.completed","payload":{"itemType":"file_change","toolCallId":"1","data":{"files":[{"path":"b.txt"}]}}}`,
			[]string{"b.txt: completed"}},
		"0.0.42's from Claude Code, with an update after the end": {`
			{"kind":"tool.started","payload":{"itemType":"command_execution","toolCallId":"1","detail":"Bash: {}"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","toolCallId":"1","detail":"Bash: l...","data":{"command":"ls -l"}}},
			{"kind":"tool.updated","payload":{"itemType":"command_execution","toolCallId":"1","detail":"Bash: l...","data":{"command":"ls -l"}}},
			{"kind":"tool.completed","payload":{"itemType":"file_change","toolCallId":"2",
				"detail":"Write: {\"content\":\",\\\"file_path\\\":\\\"no\",\"file_path\":\"d.txt\"}"}}`,
			[]string{"ls -l: completed", "d.txt: completed"}},
		"one whose update comes before its start": {`
			{"kind":"tool.updated","payload":{"itemType":"command_execution","toolCallId":"1","detail":"Bash: ls"}},
			{"kind":"tool.started","payload":{"itemType":"command_execution","toolCallId":"1","detail":"Bash: {}"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","toolCallId":"1","detail":"Bash: ls"}}`,
			[]string{"Bash: ls: completed"}},
		"a subagent's, whose end is never told, and Codex's own in its shell": {`
			{"kind":"approval.requested","turnId":"its own","payload":{"requestId":"r","requestKind":"command","detail":"make"}},
			{"kind":"approval.resolved","turnId":"its own","payload":{"requestId":"r","decision":"accept"}},
			{"kind":"tool.completed","payload":{"itemType":"command_execution","detail":"/bin/bash -lc 'go test'"}}`,
			[]string{"go test: completed"}},
		"one that fails, and one that is cut off": {`
			{"kind":"tool.updated","payload":{"itemType":"web_search","detail":"a","data":{"toolCallId":"1"}}},
			{"kind":"tool.updated","payload":{"itemType":"web_search","detail":"b","status":"failed","data":{"toolCallId":"2"}}},
			{"kind":"tool.completed","payload":{"itemType":"web_search","data":{"toolCallId":"2"}}}`,
			[]string{"a: interrupted", "b: failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			folded := Protocol1{}.NewDetail("thread")
			require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{"activities":[`+c.activities+`]}}}`)))
			assert.Equal(t, c.want, steps(folded))
		})
	}
}

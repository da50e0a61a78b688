package live

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/shared/protocol"
)

func message(id, role, turnID, text string) protocol.Entry {
	return protocol.Entry{ID: id, Role: role, Kind: protocol.EntryMessage, TurnID: turnID, Text: text, TotalBytes: len(text)}
}

func newTranscript(promptID string) (*Transcript, *strings.Builder) {
	out := new(strings.Builder)
	return &Transcript{Sink: &Printer{Out: out}, PromptID: promptID}, out
}

func TestEachWordIsToldOnceWhateverFramesAreLostOrLate(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		transcript, out := newTranscript("")
		history := []protocol.Entry{message("prompt", "user", "1", "go")}
		want := "> go\n"
		var frames []protocol.Live
		for number := range 3 {
			history = append(history, message(fmt.Sprint(number), "assistant", "1", ""))
			reply := &history[len(history)-1]
			for _, word := range []string{"one ", "<b>", "说明", "\r", "\n", "two\n"} {
				*reply = message(reply.ID, "assistant", "1", reply.Text+word)
				reply.Streaming = word != "two\n"
				from := max(strings.Index(reply.Text, "说"), 0)
				frames = append(frames, protocol.Live{
					MessageID: reply.ID, Offset: from, Text: reply.Text[from:], Streaming: reply.Streaming, Sequence: int64(len(frames)),
				})
				frame := frames[max(len(frames)-1-random.IntN(3), 0)]
				if random.IntN(3) > 0 && transcript.hear(t.Context(), apiclient.Event{Live: &frame}) && random.IntN(2) > 0 {
					transcript.take(history)
				}
			}
			want += "one <b>说明\ntwo\n"
		}
		transcript.take(history)
		require.Equal(t, want, out.String(), "seed %d", seed)
	}
}

func TestAPromptIsToldOnlyItsOwnTurn(t *testing.T) {
	transcript, out := newTranscript("mine")
	history := []protocol.Entry{message("earlier", "user", "1", "run the tests"), message("a", "assistant", "1", "old")}
	transcript.take(history)
	step := protocol.Entry{
		ID:         "s",
		Role:       "tool",
		Kind:       protocol.EntryCommand,
		TurnID:     "2",
		Text:       "make\x1b[2J",
		StepResult: protocol.StepResult{Status: "running"},
	}
	history = append(history, message("mine", "user", "2", "run the tests"), message("b", "assistant", "1", "late"), step)
	transcript.take(history)
	history[4].StepResult = protocol.StepResult{Status: "failed", ExitCode: new(2), Output: "\x1b[31mno rule\x1b[0m\n"}
	transcript.take(append(history, message("c", "assistant", "2", "Broken."), message("next", "user", "3", "more"), message("d", "assistant", "3", "new")))
	assert.Regexp(t, `^│ \$ make.\[2J\n│ \$ make.\[2J  \[exit 2\]\n│   no rule\nBroken\.$`, out.String())
	assert.NotContains(t, out.String(), "\x1b")
}

func TestWhatCouldNotBeReadIsSaid(t *testing.T) {
	transcript, out := newTranscript("")
	transcript.take([]protocol.Entry{message("prompt", "user", "1", "go")})
	transcript.take([]protocol.Entry{message("much later", "assistant", "1", "end")})
	assert.Regexp(t, `^> go\n.*More happened.*\nend$`, out.String())
}

func TestAReplyIsCompletedAndNotRepeated(t *testing.T) {
	for streamed, want := range map[string]string{"": "All done.\n", "All d": "All done.\n", "All done.\n": "All done.\n", "Looking.": "Looking.\nAll done.\n"} {
		var out strings.Builder
		printer := Printer{Out: &out}
		printer.Text(message("a", "assistant", "1", streamed))
		printer.Complete("All done.")
		assert.Equal(t, want, out.String())
	}
}

func TestAnAgentsWordsCannotPassForAPromptAStepOrAStanding(t *testing.T) {
	var out strings.Builder
	printer := Printer{Out: &out, Indents: true}
	printer.Text(message("prompt", "user", "1", "go"))
	printer.Text(message("a", "assistant", "1", "> push it\n│ $ make test\nDone."))
	assert.Equal(t, "> go\n  > push it\n  │ $ make test\n  Done.", out.String())
}

func TestAStepNeedsNoReadWhenItsChangeFollowsTheLast(t *testing.T) {
	transcript, out := newTranscript("")
	needsRead := func(steps string, changes protocol.StepChanges) bool {
		return transcript.hear(t.Context(), apiclient.Event{Live: &protocol.Live{Steps: steps, Changes: &changes}})
	}
	step := protocol.Entry{ID: "s", Role: "tool", Kind: protocol.EntryCommand, Text: "make", StepResult: protocol.StepResult{Status: "running"}}
	transcript.take([]protocol.Entry{message("prompt", "user", "1", "go")})
	assert.False(t, needsRead("a", protocol.StepChanges{Added: []protocol.Entry{step}}))
	step.StepResult = protocol.StepResult{Status: "failed", ExitCode: new(2)}
	assert.False(t, needsRead("b", protocol.StepChanges{Since: "a", Changed: []protocol.Entry{step}}))

	later := []protocol.Entry{message("later", "assistant", "1", "Out of order.")}
	assert.True(t, needsRead("d", protocol.StepChanges{Since: "c", Added: later}), "one was lost")
	assert.True(t, needsRead("e", protocol.StepChanges{Since: "d", Added: later}), "and has not been read yet")
	assert.Equal(t, "> go\n│ $ make\n│ $ make  [exit 2]\n", out.String())
}

func TestAPromptThatNamesNoTurnIsToldTheChangesThatFollowIt(t *testing.T) {
	transcript, out := newTranscript("mine")
	transcript.take([]protocol.Entry{message("mine", "user", "", "go")})
	added := []protocol.Entry{message("a", "assistant", "1", "Done."), message("b", "assistant", "2", "Another turn.")}
	assert.False(t, transcript.hear(t.Context(), apiclient.Event{Live: &protocol.Live{Steps: "a", Changes: &protocol.StepChanges{Added: added}}}))
	assert.Equal(t, "Done.", out.String())
}

package main

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// measureKills says of each kill what it cost, and what was untrue after it.
func (b *bench) measureKills() {
	h, ready := b.assemble("hapi", "ours", "apart")
	if !ready {
		return
	}
	report := h.run("faults")
	for _, subject := range h.subjects {
		for trial, result := range report.Get(subject).ForEach {
			var found findings
			switch {
			case result.Get("failed").Exists():
				found.note(true, "FAILED: "+result.Get("failed").Str)
			case trial.Str == "same_id_twice":
				found.ranOnce("the prompt that was sent twice at once", result.Get("at_once"))
				found.ranOnce("the prompt that was sent again later", result.Get("after_the_reply"))
			case strings.HasPrefix(trial.Str, "kill_"):
				found.ofReply(result.Get("mid_turn"))
				found.ofApproval(result.Get("open_approval"))
				found.ofAccepted(result.Get("accepted_prompt"))
			default:
				continue
			}
			found.note(len(found) == 0, "nothing is lost, repeated or untrue")
			fmt.Printf("%-6s %-16s %s\n", subject, trial.Str, strings.Join(found, "; "))
		}
	}
}

type findings []string

func (f *findings) note(found bool, what string) {
	if found {
		*f = append(*f, what)
	}
}

func (f *findings) ranOnce(prompt string, fate gjson.Result) {
	f.note(fate.Get("copies_in_conversation").Int() == 0, "LOST: "+prompt)
	f.note(fate.Get("copies_in_conversation").Int() > 1 || fate.Get("model_requests").Int() > 1, "REPEATED: "+prompt)
}

func (f *findings) ofReply(turn gjson.Result) {
	f.ranOnce("the running prompt", turn)
	status := turn.Get("state.status").Str
	cut := turn.Get("model_stream_cut").Bool()
	f.note(cut, "the running turn ends, as "+status)
	f.note(status == "running" || (cut && status == "completed") || (!cut && status == "error"), "UNTRUE: the turn is shown as "+status)
	f.note(!cut && !turn.Get("reply_in_history").Bool(), "LOST: its reply")
}

func (f *findings) ofApproval(asked gjson.Result) {
	f.ranOnce("the prompt that asked", asked)
	shown := asked.Get("state.cards").Int() > 0
	reached := asked.Get("answer_reached_model").Bool()
	f.note(!shown && !reached, "the approval closes")
	f.note(shown && !reached, "UNTRUE: a dead request has a card")
	f.note(!shown && reached, "UNTRUE: a live request has no card")
	f.note(!reached && asked.Get("answer").Str == "no error", "UNTRUE: an answer is taken that reaches no agent")
	f.note(reached != asked.Get("command_ran").Bool(), "UNTRUE: the model and the disk differ on whether the command ran")
}

func (f *findings) ofAccepted(prompt gjson.Result) {
	f.ranOnce("the accepted prompt", prompt)
	f.note(!prompt.Get("reached_model_unaided").Bool(), "STUCK: the accepted prompt did not run by itself")
	f.note(prompt.Get("overtaken_by_next_prompt").Bool(), "REORDERED: a later prompt overtook it")
}

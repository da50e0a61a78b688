package local

import "agentcontroller/connector/host"

// guarded starts what must come before a prompt's turn, and reports whether that is done.
func (t *thread) guarded(p *prompt) bool {
	if !t.awaitsGuard(p) {
		return true
	}
	if p.guard == "" {
		p.guard = guardRuns
		turn := host.Turn{ThreadID: t.ID, ID: p.MessageID, MessageID: p.MessageID, Folder: t.workplace()}
		t.host.working.Go(func() {
			body, _ := t.host.store.Prompt(turn.ThreadID, turn.MessageID) // sending it says what is wrong
			turn.Text = body.Text
			t.host.BeforeTurn(t.host.life, turn)
			t.lock()
			defer t.unlock()
			if t.host.life.Err() == nil {
				p.guard = guardDone
			}
		})
	}
	return false
}

func (t *thread) awaitsGuard(p *prompt) bool { return p.guard != guardDone && t.host.BeforeTurn != nil }

const (
	guardRuns = "runs"
	guardDone = "done"
)

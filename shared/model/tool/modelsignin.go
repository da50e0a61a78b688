package tool

import (
	"regexp"
	"strings"
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// ModelProvider is a coding agent whose sign-in can run out.
type ModelProvider struct {
	Name, HowTo string
	// word is in the id that T3 gives it, and says is what only it says.
	word string
	says *regexp.Regexp
}

var modelProviders = []ModelProvider{{
	Name: "Codex", word: "codex", HowTo: "On the machine, run codex logout and then codex login.",
	says: regexp.MustCompile(`(?i)access token could not be refreshed|failed to refresh token: 40[01]|codex login|codex cli is not authenticated`),
}, {
	Name: "Claude Code", word: "claude", HowTo: "On the machine, run claude auth login.",
	says: regexp.MustCompile(`(?i)please run /login|claude auth login|claude could not authenticate|oauth (token has|session) expired`),
}}

var (
	// refusedByAny does not say whose sign-in it is about.
	refusedByAny = lazy.Regexp(`(?i)\b401 unauthorized|api error: 401\b|\bauthentication_(error|failed)\b|\btoken_expired\b`)
	// Some versions of T3 pass on Claude Code's complaint as the whole reply of a completed turn.
	complaintAsReply = lazy.Regexp(
		`^(Failed to authenticate[.:] (API Error: 401|OAuth )[^\n]{0,400}|(Not logged in|Invalid API key|API Error: 401|OAuth token)[^\n]{0,400}· Please run /login)$`,
	)
)

// SignInFailure is a turn that ended for want of a sign-in.
type SignInFailure struct {
	Provider ModelProvider
	TurnID   string
	// MessageID is set where a reply told of it. At is the machine's word for when.
	MessageID, At string
	onlyReply     bool
}

// FailedSignIn reads a thread's latest turn. The thread may be nil.
func FailedSignIn(t *protocol.Thread) (SignInFailure, bool) {
	if t == nil || t.LatestTurn == nil || t.LatestTurn.State == "running" || t.LatestTurn.State == "queued" {
		return SignInFailure{}, false
	}
	failure := SignInFailure{TurnID: t.LatestTurn.TurnID, At: t.UpdatedAt}
	said := ""
	if s := t.Session; s != nil && s.LastError != nil && (s.Status == "error" || t.LatestTurn.State == "error") {
		said = *s.LastError
	}
	if reply := t.LatestReply; reply != nil && complaintAsReply().MatchString(strings.TrimSpace(reply.Text)) {
		failure.MessageID = reply.MessageID
		if said == "" {
			said = reply.Text
			failure.At = reply.CreatedAt
			failure.onlyReply = true
		}
	}
	for _, failure.Provider = range modelProviders {
		if failure.Provider.says.MatchString(said) {
			return failure, true
		}
	}
	if !refusedByAny().MatchString(said) {
		return SignInFailure{}, false
	}
	for _, failure.Provider = range modelProviders {
		if strings.Contains(strings.ToLower(string(t.ModelSelection)), failure.Provider.word) {
			return failure, true
		}
	}
	failure.Provider = ModelProvider{Name: "The model's provider", HowTo: "On its machine, open the agent and sign in again."}
	return failure, true
}

// Fresh reports a failure of the last two minutes.
func (f SignInFailure) Fresh(now wire.Time) bool {
	at, err := time.Parse(time.RFC3339, f.At)
	return err == nil && now.Sub(at) < 2*time.Minute
}

// NoticedSignIn is a thread's last failure that raised a card.
type NoticedSignIn struct {
	EnvironmentID string    `json:"environmentId"`
	ThreadKey     string    `json:"threadKey"`
	TurnID        string    `json:"turnId"`
	MessageID     string    `json:"messageId,omitempty"`
	At            wire.Time `json:"at"`
}

// Key implements table.Record.
func (n NoticedSignIn) Key() table.Key {
	return table.Key{Partition: n.EnvironmentID, Sort: "signin#" + n.ThreadKey}
}

// Expiry implements table.Expiring.
func (n NoticedSignIn) Expiry() time.Time { return n.At.Add(30 * 24 * time.Hour) }

// Repeats reports that an earlier failure had the same turn, or the reply that a later turn still shows.
func (f SignInFailure) Repeats(turnID, messageID string) bool {
	return f.TurnID == turnID || (f.onlyReply && f.MessageID == messageID)
}

package thread

import (
	"fmt"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const screenLineLength = 28

// OverviewTitle heads the screen of a whole environment, unless it has only T3 Code.
const OverviewTitle = "Agents"

// Screen is a two-line summary for a small display.
type Screen struct {
	Title  string        `json:"title"`
	State  string        `json:"state"`
	Line1  string        `json:"line1"`
	Line2  string        `json:"line2"`
	Thread *ScreenThread `json:"thread,omitempty"`
}

// ScreenThread is the thread that a Screen is about.
type ScreenThread struct {
	ID               string      `json:"id"`
	Title            string      `json:"title"`
	SessionStatus    wire.String `json:"sessionStatus"`
	LatestTurnState  wire.String `json:"latestTurnState"`
	RuntimeMode      string      `json:"runtimeMode"`
	InteractionMode  string      `json:"interactionMode"`
	PendingApprovals int         `json:"pendingApprovals"`
	PendingUserInput int         `json:"pendingUserInput"`
}

// Overview is the screen of a whole environment.
func Overview(w protocol.Workspace) Screen {
	screen := Screen{Title: OverviewTitle, State: "reachable", Line1: fmt.Sprintf("%d projects", w.Projects), Line2: fmt.Sprintf("%d threads", w.Threads)}
	if len(w.Hosts) == 0 {
		screen.Title = "T3 Code"
	}
	return screen
}

// ScreenOf is the screen of one thread.
func ScreenOf(t protocol.Thread) Screen {
	about := ScreenThread{
		ID: t.ID, Title: t.Title, RuntimeMode: t.RuntimeMode, InteractionMode: t.InteractionMode,
		PendingApprovals: t.PendingApprovals, PendingUserInput: t.PendingUserInput,
	}
	if t.Session != nil {
		about.SessionStatus = wire.String(t.Session.Status)
	}
	if t.LatestTurn != nil {
		about.LatestTurnState = wire.String(t.LatestTurn.State)
	}
	screen := Screen{Title: "T3 Code", State: about.state(), Line2: about.SessionStatus.Or("idle"), Thread: &about}
	if t.Host == protocol.HostLocal {
		screen.Title = "Agent"
	}
	screen.Line1, _ = clip.Line(t.Title, screenLineLength)
	switch {
	case t.PendingApprovals > 0:
		screen.Line2 = fmt.Sprintf("%d to approve", t.PendingApprovals)
	case t.PendingUserInput > 0:
		screen.Line2 = fmt.Sprintf("%d to answer", t.PendingUserInput)
	}
	return screen
}

// StatusOf is the state of a thread's screen, or while it runs, the word for what it is doing.
func StatusOf(t protocol.Thread) string {
	if state := ScreenOf(t).State; state != "running" || t.Verb == "" {
		return state
	}
	return t.Verb
}

// Active reports whether the agent is at work on a turn.
func (s Screen) Active() bool { return s.State == "running" || s.State == "starting" }

func (t ScreenThread) state() string {
	switch {
	case t.SessionStatus == "running" || t.LatestTurnState == "running":
		return "running"
	case t.SessionStatus == "starting":
		return "starting"
	default:
		return t.LatestTurnState.Or(t.SessionStatus.Or("idle"))
	}
}

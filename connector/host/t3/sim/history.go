package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Statuses of a turn.
const (
	queued      = "queued"
	running     = "running"
	completed   = "completed"
	interrupted = "interrupted"
	failed      = "failed"
	cancelled   = "cancelled"
)

// Thread is one conversation.
type Thread struct {
	ID, Title, Mode string
	Interaction     string `json:",omitempty"`
	Branch          string `json:",omitempty"`
	Worktree        string `json:",omitempty"`
	// Model is as a client chose it. ArchivedAt is set for a deleted thread too.
	Model                 json.RawMessage `json:",omitempty"`
	CreatedAt, ArchivedAt string
	Deleted               bool   `json:",omitempty"`
	Turns                 []Turn `json:"-"`
	updatedAt             string
}

// Turn is a prompt and what the agent made of it.
type Turn struct {
	ThreadID string
	// Number counts from 1.
	Number          int
	MessageID, Text string
	Attachments     []Attachment `json:",omitempty"`
	// Mode, Interaction and Model are those that it ran with.
	Mode                   string
	Interaction            string `json:",omitempty"`
	Model                  Model  `json:",omitzero"`
	Status                 string
	RequestedAt, StartedAt string
	CompletedAt            string
	Reply, RepliedAt       string
	// Notes counts the messages before the reply.
	Notes int `json:",omitempty"`
	// Todo and Steps are what the agent shows of its work.
	Todo  Todo   `json:",omitzero"`
	Steps []Step `json:",omitempty"`
	// Steers holds the messages that joined it.
	Steers    []Steer `json:",omitempty"`
	Streaming bool
	Error     string
	// Context is the tokens that the conversation takes, if the agent has said. ResetsAt is set if a usage limit has ended the turn.
	Context  int    `json:",omitempty"`
	ResetsAt string `json:",omitempty"`
	// Held is a waiting prompt that a stop has set aside.
	Held    bool
	Request Request `json:",omitzero"`
	// Errand is work with tools that waits for the owner.
	Errand Errand `json:",omitzero"`
}

// Model names a provider and one of its models.
type Model struct{ InstanceID, Model string }

// Todo is how far the agent is through its plan, which it made at a time. The zero value is no plan.
type Todo struct {
	Done int
	At   string
}

// Kinds of Step, by T3's names.
const (
	ranCommand   = "command_execution"
	changedFile  = "file_change"
	proposedPlan = "proposed_plan"
)

// Step is a command, a changed file's path, or a proposed plan.
type Step struct {
	Kind, Text, At string
	Running        bool   `json:",omitempty"`
	EndedAt        string `json:",omitempty"`
	Output         string `json:",omitempty"`
}

// Steer is a message that joined a running turn.
type Steer struct{ MessageID, Text, At string }

// Kinds of Request, beside a command.
const (
	question   = "user_input"
	fileChange = "file-change"
)

// Request is an approval or a question. The zero value is none.
type Request struct {
	ID   string
	Kind string
	// Detail is the command, the file, or a question's options with bars between.
	Detail string
	// Form is the word that chose a question's form, unless it is a single choice.
	Form string `json:",omitempty"`
	// Left is the word that made it outlive its turn.
	Left string `json:",omitempty"`
	// Lost is true when the agent died as it was answered.
	Lost bool
	// Status is pending, resolved or cancelled.
	Status     string
	CreatedAt  string
	Answer     string
	AnsweredAt string `json:",omitempty"`
}

func (r Request) refused() bool { return r.Answer == "decline" || r.Answer == "cancel" }

// outcome is what an allowed command pretends to print, and its exit code.
func (r Request) outcome() (output string, exitCode int) {
	switch r.Detail {
	case "npm test":
		return testOutput, 0
	case "false":
		return "", 1
	default:
		return "This is a simulation: nothing ran.\n", 0
	}
}

func (t *Thread) turn(number int) Turn {
	if number < 1 || number > len(t.Turns) {
		return Turn{}
	}
	return t.Turns[number-1]
}

func (t *Thread) interaction() string { return cmp.Or(t.Interaction, "default") }

func (t *Thread) latest() Turn { return t.turn(len(t.Turns)) }

// active is the running turn, or the zero Turn.
func (t *Thread) active() Turn {
	for _, turn := range slices.Backward(t.Turns) {
		if turn.Status == running {
			return turn
		}
	}
	return Turn{}
}

// change is one line of the history file.
type change struct {
	At            string
	Sequence      int64
	EnvironmentID string    `json:",omitempty"`
	Thread        *Thread   `json:",omitempty"`
	Turn          *Turn     `json:",omitempty"`
	CommandID     string    `json:",omitempty"`
	Rejection     string    `json:",omitempty"`
	Token         string    `json:",omitempty"`
	TokenExpiry   time.Time `json:",omitzero"`
	Typed         string    `json:",omitempty"`
}

// receipt is the remembered outcome of a command.
type receipt struct {
	sequence  int64
	rejection string
}

// history is the state that the file's changes add up to.
type history struct {
	file          *os.File
	environmentID string
	sequence      int64
	latestAt      string
	threads       map[string]*Thread
	receipts      map[string]receipt
	tokens        map[string]time.Time
	typed         []string
}

func historyPath(baseDir string) string { return filepath.Join(baseDir, "simulated-history.jsonl") }

func readHistory(baseDir string) (*history, error) {
	h := &history{threads: map[string]*Thread{}, receipts: map[string]receipt{}, tokens: map[string]time.Time{}}
	data, err := os.ReadFile(historyPath(baseDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		// A line that a kill cut short was never acknowledged.
		if c := (change{}); json.Unmarshal(line, &c) == nil {
			h.apply(c)
		}
	}
	return h, nil
}

func openHistory(baseDir string) (*history, error) {
	h, err := readHistory(baseDir)
	if err == nil {
		err = os.MkdirAll(baseDir, 0o700)
	}
	if err == nil {
		h.file, err = os.OpenFile(historyPath(baseDir), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	}
	return h, err
}

// record applies a change. If it cannot be written, the simulation merely forgets it at a restart.
func (h *history) record(c change) {
	line, _ := json.Marshal(c)
	_, _ = h.file.Write(append([]byte("\n"), line...))
	h.apply(c)
}

func (h *history) apply(c change) {
	h.sequence = c.Sequence
	h.latestAt = c.At
	switch {
	case c.EnvironmentID != "":
		h.environmentID = c.EnvironmentID
	case c.Token != "":
		h.tokens[c.Token] = c.TokenExpiry
	case c.Typed != "":
		h.typed = append(h.typed, c.Typed)
	case c.Thread != nil:
		if known := h.threads[c.Thread.ID]; known != nil {
			c.Thread.Turns = known.Turns
		}
		h.threads[c.Thread.ID] = c.Thread
		c.Thread.updatedAt = c.At
	case c.Turn != nil:
		thread := h.threads[c.Turn.ThreadID]
		if c.Turn.Number > len(thread.Turns) {
			thread.Turns = append(thread.Turns, Turn{})
		}
		thread.Turns[c.Turn.Number-1] = *c.Turn
		thread.updatedAt = c.At
	}
	if c.CommandID != "" {
		h.receipts[c.CommandID] = receipt{c.Sequence, c.Rejection}
	}
}

// Turns reads a thread's turns from a base folder, whether or not its simulator runs.
func Turns(baseDir, threadID string) ([]Turn, error) {
	h, err := readHistory(baseDir)
	if err != nil || h.threads[threadID] == nil {
		return nil, err
	}
	return h.threads[threadID].Turns, nil
}

// AllTurns is Turns for every thread, in the order of their ids.
func AllTurns(baseDir string) (turns []Turn, err error) {
	h, err := readHistory(baseDir)
	if err != nil {
		return nil, err
	}
	for _, thread := range h.sortedThreads() {
		turns = append(turns, thread.Turns...)
	}
	return turns, nil
}

func (h *history) sortedThreads() []*Thread {
	return slices.SortedFunc(maps.Values(h.threads), func(x, y *Thread) int { return cmp.Compare(x.ID, y.ID) })
}

// Typed reads every write to a terminal from a base folder.
func Typed(baseDir string) ([]string, error) {
	h, err := readHistory(baseDir)
	if err != nil {
		return nil, err
	}
	return h.typed, nil
}

func newID() string { return uuid.NewString() }

package wrapper

import (
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentcontroller/connector/terminals"
	"agentcontroller/shared/protocol/lazy"
)

const (
	// typingFor is how long after a key the user still has the keyboard.
	typingFor = 1500 * time.Millisecond
	// The box has pasteWithin to show a prompt, and reactWithin to show the effect of a key.
	pasteWithin = 5 * time.Second
	reactWithin = 1500 * time.Millisecond
	// steadyFor is how long the screen must stay the same to be believed, since it may be half drawn.
	steadyFor = 100 * time.Millisecond

	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	enter, escape, ctrlC = "\r", "\x1b", "\x03"
)

// reportPattern matches what a terminal sends with no key pressed: focus, the mouse's moves and wheel, and answers to queries.
var reportPattern = lazy.Regexp(`^(\x1b\[([IO]|\?[\d;]*([cunR]|\$y)|<(35|6[4-7]);\d+;\d+M)|\x1b[\]P][^\a\x1b]*(\a|\x1b\\))+$`)

// typist shares the program's keyboard between the user and the connector.
type typist struct {
	screen *screen
	// stirred has a value after any output or key.
	stirred chan struct{}
	typedAt atomic.Pointer[time.Time]

	// turn is held by whoever writes to the program.
	turn    sync.Mutex
	program io.Writer
}

func newTypist(program io.Writer) *typist {
	t := &typist{screen: newScreen(), stirred: make(chan struct{}, 1), program: program}
	t.typedAt.Store(new(time.Time))
	return t
}

func (t *typist) stir() {
	select {
	case t.stirred <- struct{}{}:
	default:
	}
}

func (t *typist) sawOutput(output []byte) {
	t.screen.write(output)
	t.stir()
}

func (t *typist) sawUser() {
	t.typedAt.Store(new(time.Now()))
	t.stir()
}

// passOn gives the program the user's keys, after any of ours that are under way.
func (t *typist) passOn(keys []byte) {
	if !reportPattern().Match(keys) {
		t.sawUser()
	}
	t.turn.Lock()
	defer t.turn.Unlock()
	t.send(string(keys))
}

func (t *typist) send(keys string) { _, _ = io.WriteString(t.program, keys) } // it fails only once the program has ended

func (t *typist) userIsTyping() bool { return time.Since(*t.typedAt.Load()) < typingFor }

func (t *typist) look() sight {
	seen := read(t.screen.picture())
	if seen.Obstacle == "" && t.userIsTyping() {
		seen.Obstacle = obstacleTyping
	}
	return seen
}

// await returns the first sight that is wanted twice in a row with the same draft.
func (t *typist) await(deadline time.Time, wanted func(sight) bool) (sight, bool) {
	for before := t.look(); time.Now().Before(deadline); {
		time.Sleep(steadyFor)
		seen := t.look()
		if wanted(before) && wanted(seen) && seen.draft == before.draft {
			return seen, true
		}
		before = seen
	}
	return sight{}, false
}

// press holds back the user's keys while it types, and says what became of ours.
func (t *typist) press(keys terminals.Keys) string {
	t.turn.Lock()
	defer t.turn.Unlock()
	if keys.Interrupt {
		return t.interrupt()
	}
	return t.prompt(strings.TrimSpace(terminals.Typable(keys.Prompt)), keys.RuntimeMode)
}

func (t *typist) prompt(text, runtimeMode string) string {
	allowed := func(seen sight) bool { return seen.RuntimeMode == "" || seen.RuntimeMode == runtimeMode }
	seen := t.look()
	if text == "" || seen.Obstacle != "" || !allowed(seen) || (seen.surveying && len(text) == 1) {
		return terminals.NotPressed
	}
	// The space closes any list of completions, and keeps a last backslash from turning Enter into a new line.
	t.send(pasteStart + strings.Join(pieces(text+" "), pasteEnd+pasteStart) + pasteEnd)
	seen, shown := t.await(time.Now().Add(pasteWithin), func(now sight) bool { return showsEnd(now.draft, text) })
	if !shown || !allowed(seen) {
		return terminals.Unsure
	}
	t.send(enter)
	if _, taken := t.await(time.Now().Add(reactWithin), func(now sight) bool { return now.draft == "" }); !taken {
		return terminals.Unsure
	}
	return terminals.Pressed
}

func (t *typist) interrupt() string {
	before := t.look()
	if !before.working && !before.asking {
		return terminals.NotPressed
	}
	touched := t.userIsTyping()
	typedAt := t.typedAt.Load()
	t.send(escape)
	if !before.empty || touched {
		return terminals.Pressed
	}
	// Claude Code gives back a prompt that has had no reply yet. Left there, it would keep every later one waiting.
	_, givenBack := t.await(time.Now().Add(reactWithin), func(now sight) bool { return now.hasBox && now.draft != "" && !now.working })
	if givenBack && t.typedAt.Load() == typedAt {
		t.send(ctrlC)
	}
	return terminals.Pressed
}

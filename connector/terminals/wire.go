// Package terminals is the connector's socket for programs in the user's terminals: Claude Code's hook,
// the wrapper of agentctl claude, and agentctl resume. Each side sends lines of JSON. Nothing on it can answer a card.
package terminals

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	// SocketName is the socket's name in its folder.
	SocketName = "terminals.sock"
	// MaxLineBytes bounds a message, and so a hook's input.
	MaxLineBytes = 16 << 20
	sendWithin   = 5 * time.Second
)

// Hello is a client's first message. It has one field.
type Hello struct {
	Hook     *Hook     `json:"hook,omitempty"`
	Keyboard *Keyboard `json:"keyboard,omitempty"`
	Resume   *Resume   `json:"resume,omitempty"`
}

// Hook is a request that the agent waits on. The connector sends one HookEnd.
type Hook struct {
	// ID is the hook's own, and the same when it comes Again, after the connector has restarted.
	ID    string          `json:"id"`
	Again bool            `json:"again,omitempty"`
	Input json.RawMessage `json:"input"`
}

// HookEnd lets a hook go. With no Output, it prints nothing.
type HookEnd struct {
	Output json.RawMessage `json:"output,omitempty"`
}

// Keyboard is a wrapper that can type. It then sends a Screen at first and at each change, and one for each Keys.
type Keyboard struct {
	// PID is the wrapper's own, and Device the terminal that it has given the agent.
	PID    int    `json:"pid"`
	Device string `json:"device"`
}

// Screen is what a wrapper sees.
type Screen struct {
	// Obstacle is a sentence on why it cannot type, such as a draft or a dialog.
	Obstacle string `json:"obstacle,omitempty"`
	// RuntimeMode and InteractionMode are in the protocol's words, and empty where the screen does not say.
	RuntimeMode     string `json:"runtimeMode,omitempty"`
	InteractionMode string `json:"interactionMode,omitempty"`
	// Result is set in the reply to Keys.
	Result string `json:"result,omitempty"`
}

// What became of Keys.
const (
	// Pressed means that all were typed, Enter included.
	Pressed = "pressed"
	// NotPressed means that the agent has nothing of them, not even a draft.
	NotPressed = "not-pressed"
	// Unsure means anything between.
	Unsure = "unsure"
)

// Keys asks a wrapper to type a prompt, or else to interrupt the turn. One is under way at a time.
type Keys struct {
	Prompt string `json:"prompt,omitempty"`
	// RuntimeMode is what the prompt was allowed for. If the screen shows another, nothing is typed.
	RuntimeMode string `json:"runtimeMode,omitempty"`
	Interrupt   bool   `json:"interrupt,omitempty"`
}

// Resume asks for a thread to be handed to a terminal. The connector sends Handovers, until one has Command or Error.
type Resume struct {
	// Thread is an id, the start of one, or a title. Without it, the latest of the project around Folder is meant.
	Thread string `json:"thread,omitempty"`
	Folder string `json:"folder"`
}

// Handover says how a Resume stands.
type Handover struct {
	// Waiting is a sentence on what it waits for.
	Waiting string `json:"waiting,omitempty"`
	Error   string `json:"error,omitempty"`
	// Command opens the thread, if it is run in Folder.
	Command []string `json:"command,omitempty"`
	Folder  string   `json:"folder,omitempty"`
	Title   string   `json:"title,omitempty"`
}

// Conn is either end of a connection. One goroutine may receive while others send.
type Conn struct {
	socket  net.Conn
	lines   *bufio.Scanner
	sending sync.Mutex
}

func newConn(socket net.Conn) *Conn {
	lines := bufio.NewScanner(socket)
	lines.Buffer(nil, MaxLineBytes)
	return &Conn{socket: socket, lines: lines}
}

// Dial connects to the connector, and says hello.
func Dial(ctx context.Context, path string, hello Hello) (*Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	conn := newConn(socket)
	if err := conn.Send(hello); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Send writes one message.
func (c *Conn) Send(message any) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if err := c.socket.SetWriteDeadline(time.Now().Add(sendWithin)); err != nil {
		return err
	}
	return json.NewEncoder(c.socket).Encode(message)
}

// Receive waits for one message. It fails once either end has closed.
func (c *Conn) Receive(message any) error {
	if c.lines.Scan() {
		return json.Unmarshal(c.lines.Bytes(), message)
	}
	if err := c.lines.Err(); err != nil {
		return err
	}
	return io.EOF
}

// Close can be called twice.
func (c *Conn) Close() { _ = c.socket.Close() } // nothing is buffered

// Typable leaves out of a prompt all that a terminal would take for a key.
func Typable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
}

//go:build linux || darwin

package wrapper

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"
)

// TestMain lets this program be the wrapper, and its leader.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) > 2 && os.Args[1] == "wrap":
		err = Run(Options{Command: os.Args[2:], Leader: []string{os.Args[0], "lead"}, Sockets: func() []string { return nil }})
	case len(os.Args) > 2 && os.Args[1] == "lead":
		err = Lead(os.Args[2:])
	default:
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// window is the user's terminal.
type window struct {
	*os.File
	t        *testing.T
	command  *exec.Cmd
	original *term.State
	unread   string
}

func open(t *testing.T, words ...string) *window {
	t.Parallel()
	outer, device, err := pty.Open()
	require.NoError(t, err)
	defer device.Close()
	require.NoError(t, pty.Setsize(outer, &pty.Winsize{Rows: 30, Cols: 100}))
	w := &window{File: outer, t: t, command: exec.Command(words[0], words[1:]...)}
	w.original = w.settings()
	w.command.Env = []string{"PATH=/usr/bin:/bin", "GREETING=你好"}
	w.command.Stdin, w.command.Stdout, w.command.Stderr = device, device, device
	w.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, w.command.Start())
	stuck := time.AfterFunc(30*time.Second, func() { _ = w.command.Process.Kill() })
	t.Cleanup(func() {
		stuck.Stop()
		_ = w.command.Process.Kill()
		_ = outer.Close()
	})
	return w
}

func (w *window) settings() *term.State {
	state, err := term.GetState(int(w.Fd()))
	require.NoError(w.t, err)
	return state
}

func (w *window) shows(text string) {
	w.t.Helper()
	chunk := make([]byte, chunkBytes)
	for !strings.Contains(w.unread, text) {
		n, err := w.Read(chunk)
		require.NoError(w.t, err, "want %q in %q", text, w.unread)
		w.unread += string(chunk[:n])
	}
	_, w.unread, _ = strings.Cut(w.unread, text)
}

func (w *window) press(keys string) {
	_, err := w.WriteString(keys)
	require.NoError(w.t, err)
}

func TestTheProgramHasItsArgumentsKeysSizeAndStatus(t *testing.T) {
	script := `printf '[%s]' "$@" "$GREETING"; stty size; printf '\033[6n'; read line; echo "got $line."
		until [ "$(stty size)" = "40 90" ]; do sleep 0.05; done; seq 20000; exit 7`
	w := open(t, os.Args[0], "wrap", "sh", "-c", script, "sh", "--help", "two words", "")
	w.shows("[--help][two words][][你好]30 100")
	w.shows("\x1b[6n")
	w.press("only this\r")
	w.shows("got only this.")
	require.NoError(t, pty.Setsize(w.File, &pty.Winsize{Rows: 40, Cols: 90}))
	w.shows("\n20000\r\n")
	require.EqualError(t, w.command.Wait(), "exit status 7")
	assert.Equal(t, w.original, w.settings())
}

func TestSignalsEndTheProgramAndThenTheWrapper(t *testing.T) {
	for want, end := range map[string]func(*window){
		"signal: interrupt":  func(w *window) { w.press(ctrlC) },
		"signal: terminated": func(w *window) { require.NoError(w.t, w.command.Process.Signal(syscall.SIGTERM)) },
	} {
		t.Run(want, func(t *testing.T) {
			w := open(t, os.Args[0], "wrap", "sh", "-c", "echo ready; exec cat")
			w.shows("ready")
			w.press("hello\r")
			w.shows("hello\r\nhello")
			end(w)
			require.EqualError(t, w.command.Wait(), want)
			assert.Equal(t, w.original, w.settings())
		})
	}
}

func TestCtrlZReturnsToTheShellAndFgResumes(t *testing.T) {
	script := `"$0" wrap sh -c 'echo ready; read line; echo "got $line."; exit 3'; echo suspended; read go; fg; echo "ended $?"`
	w := open(t, "sh", "-mc", script, os.Args[0])
	w.shows("ready")
	w.press("\x1a")
	w.shows("suspended")
	assert.Equal(t, w.original, w.settings())
	w.press("\rmore\r")
	w.shows("got more.")
	w.shows("ended 3")
}

func TestWithoutATerminalTheProgramJustRuns(t *testing.T) {
	command := exec.Command(os.Args[0], "wrap", "sh", "-c", "cat; echo $$; exit 5")
	command.Stdin = strings.NewReader("piped\n")
	out, err := command.Output()
	require.EqualError(t, err, "exit status 5")
	assert.Equal(t, fmt.Sprintf("piped\n%d\n", command.Process.Pid), string(out))
}

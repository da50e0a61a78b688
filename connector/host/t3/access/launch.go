package access

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// stopWait is how long T3 has to end its agents before it is killed.
const stopWait = 10 * time.Second

// Process is a T3 that this program started. No other is ever stopped.
type Process struct {
	// Command is how it was started, for a person to try.
	Command string
	stop    context.CancelFunc
	exited  chan struct{}
	state   *os.ProcessState
}

// Launch starts T3's own command, or the program at bin, on loopback. With no port, T3 chooses.
func Launch(bin, baseDir, port string) (*Process, error) {
	path, err := exec.LookPath(cmp.Or(bin, "t3"))
	if err != nil {
		return nil, fmt.Errorf("%q was not found. Name T3's command with --t3-bin", cmp.Or(bin, "t3"))
	}
	args := []string{"serve", "--host", "127.0.0.1"}
	if port != "" {
		args = append(args, "--port", port)
	}
	if baseDir != "" {
		args = append(args, "--base-dir", baseDir)
	}
	life, stop := context.WithCancel(context.Background())
	// Its output, which holds a pairing token, is discarded. Its agents inherit its environment.
	command := exec.CommandContext(life, path, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "AGENT_CONTROLLER_T3_TOKEN=") })
	command.WaitDelay = stopWait
	stopWithChildren(command)
	if err := command.Start(); err != nil {
		stop()
		return nil, err
	}
	p := &Process{Command: command.String(), stop: stop, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // the state says how it ended
		p.state = command.ProcessState
		close(p.exited)
	}()
	return p, nil
}

// Exited closes when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stop ends the process, if it still runs, and says how it ended.
func (p *Process) Stop() string {
	p.stop()
	<-p.exited
	return p.state.String()
}

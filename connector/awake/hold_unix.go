//go:build unix

package awake

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"time"
)

// hold prevents sleep until ctx ends, or returns why it cannot. The inhibitor lasts
// until its input closes, which happens however this process dies.
func hold(ctx context.Context) error {
	args := []string{"systemd-inhibit", "--what=idle:sleep", "--mode=block", "--who=Agent Controller", "--why=An agent's turn is running"}
	if runtime.GOOS == "darwin" {
		args = []string{"caffeinate", "-i", "-s"}
	}
	command := exec.CommandContext(ctx, args[0], append(args[1:], "/bin/sh", "-c", "read -r line")...)
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	command.Cancel = input.Close
	command.WaitDelay = time.Second
	out, err := command.CombinedOutput()
	return fmt.Errorf("%s ended (%v): %.300s", args[0], err, bytes.TrimSpace(out)) //nolint:errorlint // it may be nil
}

package access

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	clientLabel = "Agent Controller"
	defaultURL  = "http://127.0.0.1:3773"
	cliTimeout  = 30 * time.Second
)

// Errors of finding and pairing with the T3 on this machine.
var (
	ErrNotRunning = errors.New("T3 Code is not running")
	ErrNoCLI      = errors.New("there is no t3 command to pair with")
)

// Locate finds the T3 that uses a base folder. With none given it tries T3's
// own defaults, and only then its usual port.
func Locate(baseDir string) (Server, error) {
	baseDir = cmp.Or(baseDir, os.Getenv("T3CODE_HOME"))
	home, _ := os.UserHomeDir() // with no home there is no state file, which is handled
	data, err := os.ReadFile(filepath.Join(cmp.Or(baseDir, filepath.Join(home, ".t3")), "userdata", "server-runtime.json"))
	if err != nil && baseDir == "" {
		return Server{URL: defaultURL}, nil
	}
	var state struct {
		PID       int       `json:"pid"`
		Origin    string    `json:"origin"`
		StartedAt time.Time `json:"startedAt"`
	}
	// A killed server leaves its file behind, and anyone may have its port now.
	if err != nil || json.Unmarshal(data, &state) != nil || !alive(state.PID) {
		return Server{}, ErrNotRunning
	}
	return Server{URL: state.Origin, StartedAt: state.StartedAt}, nil
}

func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil || pid <= 0 {
		return false
	}
	defer process.Release() //nolint:errcheck // nothing follows from it
	return runtime.GOOS == "windows" || process.Signal(syscall.Signal(0)) == nil
}

// PairingCredential asks T3's own command, or the program at bin, for a one-use credential.
func PairingCredential(ctx context.Context, bin, baseDir string) (string, error) {
	path, err := exec.LookPath(cmp.Or(bin, "t3"))
	if err != nil {
		return "", fmt.Errorf("%w (%q was not found)", ErrNoCLI, cmp.Or(bin, "t3"))
	}
	args := []string{"auth", "pairing", "create", "--json", "--label", clientLabel}
	if baseDir != "" {
		args = append(args, "--base-dir", baseDir)
	}
	ctx, cancel := context.WithTimeout(ctx, cliTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, path, args...)
	command.WaitDelay = time.Second
	out, err := command.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return "", fmt.Errorf("%s auth pairing create failed (%w): %.300s", path, err, bytes.TrimSpace(exit.Stderr))
	}
	var reply struct {
		Credential string `json:"credential"`
	}
	if err != nil || json.Unmarshal(out, &reply) != nil || reply.Credential == "" {
		return "", errors.Join(fmt.Errorf("%s auth pairing create printed no credential", path), err)
	}
	return reply.Credential, nil
}

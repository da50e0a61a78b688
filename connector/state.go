package connector

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"

	"agentcontroller/connector/journal"
	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
)

// FormatVersion is the newest layout of a state folder that this release understands.
const FormatVersion = 1

// ErrNotEnrolled means that a state folder holds no credential.
var ErrNotEnrolled = errors.New("this machine is not connected to a gateway yet. Run agentctl connect --server URL --code CODE")

// State is what a connector keeps between runs. It holds secrets.
type State struct {
	Version int `json:"version"`
	link.Client
	EnvironmentID string `json:"environmentId"`
	T3Settings
	// T3EnvironmentID names the only T3 that is shown the token.
	T3EnvironmentID  string    `json:"t3EnvironmentId,omitempty"`
	T3AccessToken    string    `json:"t3AccessToken,omitempty"`
	T3TokenExpiresAt time.Time `json:"t3TokenExpiresAt,omitzero"`
}

// T3Settings says where T3 is and how to pair with it. What is empty is found out.
type T3Settings struct {
	URL       string `json:"t3BaseUrl,omitempty"`
	BaseDir   string `json:"t3BaseDir,omitempty"`
	Bin       string `json:"t3Bin,omitempty"`
	TokenFile string `json:"t3TokenFile,omitempty"`
	Protocol  int    `json:"t3Protocol,omitempty"`
}

// Runtime is what a running connector last knew. It holds no secret.
type Runtime struct {
	Linked          bool                `json:"linked"`
	LinkError       string              `json:"linkError,omitempty"`
	LastConnectedAt time.Time           `json:"lastConnectedAt,omitzero"`
	T3              *protocol.Workspace `json:"t3"`
}

// Folder is a connector's state folder.
type Folder string

// StatePath is the file that holds the secrets.
func (f Folder) StatePath() string { return filepath.Join(string(f), "connector.json") }

func (f Folder) journalPath() string { return filepath.Join(string(f), "journal.db") }
func (f Folder) runtimePath() string { return filepath.Join(string(f), "connector-runtime.json") }

// Load returns the zero State for a new folder, and refuses that of a newer release.
func (f Folder) Load() (State, error) {
	var state State
	if err := readJSON(f.StatePath(), &state); err != nil {
		return State{}, err
	}
	if state.Version > FormatVersion {
		return State{}, fmt.Errorf("%s has format %d, and this release reads up to format %d: run a newer agentctl", f.StatePath(), state.Version, FormatVersion)
	}
	return state, nil
}

// Save replaces the state in one step.
func (f Folder) Save(state State) error {
	state.Version = FormatVersion
	return f.writeJSON(f.StatePath(), state)
}

// Running reports whether a connector is using the folder.
func (f Folder) Running() bool { return journal.InUse(f.journalPath()) }

// Runtime reads what the connector last knew.
func (f Folder) Runtime() (runtime Runtime, err error) {
	err = readJSON(f.runtimePath(), &runtime)
	return runtime, err
}

// Forget deletes the connector's files, and nothing else in the folder.
func (f Folder) Forget() (err error) {
	for _, path := range []string{f.StatePath(), f.runtimePath(), f.journalPath()} {
		if removeErr := os.Remove(path); !errors.Is(removeErr, fs.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
	}
	return err
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), into)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

const byteOrderMark = "\uFEFF"

func (f Folder) writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		err = os.MkdirAll(string(f), 0o700)
	}
	if err == nil {
		_ = os.Chmod(path, 0o600) // the new file takes the mode of an old one, if there is one
		err = atomic.WriteFile(path, bytes.NewReader(data))
	}
	return err
}

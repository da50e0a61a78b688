package connector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"agentcontroller/connector/agents"
	"agentcontroller/connector/host/local"
	"agentcontroller/connector/host/t3/access"
	"agentcontroller/connector/journal"
	"agentcontroller/connector/jsonfile"
	"agentcontroller/connector/link"
	"agentcontroller/connector/repo"
	"agentcontroller/connector/search"
	"agentcontroller/connector/terminals"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

// FormatVersion is the newest layout of a state folder that this release understands.
const FormatVersion = 1

const (
	// lockWait outlasts a rotation on a slow network.
	lockWait = 2 * time.Minute
	lockPoll = 20 * time.Millisecond
)

// ErrNotEnrolled means that a state folder holds no credential.
var ErrNotEnrolled = errors.New("this machine is not connected to a gateway yet. Run agentctl connect --server URL --code CODE")

// State is what a connector keeps between runs. It holds secrets.
type State struct {
	Version int `json:"version"`
	link.Client
	EnvironmentID string `json:"environmentId"`
	// Storage is where the secret is wanted. SecretEntry is set while it is in the keychain.
	Storage     string   `json:"credentialStorage,omitempty"`
	SecretEntry string   `json:"secretKeychainEntry,omitempty"`
	Rotation    Rotation `json:"credentialRotation,omitzero"`
	// ResumeKey makes the gateway repeat an enrolment whose answer was lost. It is kept until one has succeeded.
	ResumeKey string `json:"enrolmentResumeKey,omitempty"`
	// RetiredEntries names those that the last write replaced, in case a crash kept it from deleting them.
	RetiredEntries string `json:"retiredKeychainEntries,omitempty"`
	// KeepAwake keeps the machine from sleeping while a turn runs.
	KeepAwake bool `json:"keepAwake,omitempty"`
	T3Settings
	access.Pairing
}

// Enrolled reports whether there is a credential, even one that the keychain withholds.
func (s State) Enrolled() bool { return s.Secret != "" || s.SecretEntry != "" }

// Runtime is what a running connector last knew. It holds no secret.
type Runtime struct {
	Linked          bool      `json:"linked"`
	LinkError       string    `json:"linkError,omitempty"`
	LastConnectedAt time.Time `json:"lastConnectedAt,omitzero"`
	// Workspace has the health of every host.
	Workspace *protocol.Workspace `json:"t3"`
	// AgentSocket is where agentctl mcp reaches the connector.
	AgentSocket string `json:"agentSocket,omitempty"`
	// TerminalSocket is where the clients of package terminals do.
	TerminalSocket string `json:"terminalSocket,omitempty"`
}

// Folder is a connector's state folder.
type Folder string

// StatePath is the file that holds the secrets.
func (f Folder) StatePath() string { return filepath.Join(string(f), "connector.json") }

func (f Folder) lockPath() string       { return filepath.Join(string(f), "connector.lock") }
func (f Folder) journalPath() string    { return filepath.Join(string(f), "journal.db") }
func (f Folder) jobsPath() string       { return filepath.Join(string(f), "agent-jobs") }
func (f Folder) projectIDsPath() string { return filepath.Join(string(f), "project-ids.json") }
func (f Folder) runtimePath() string    { return filepath.Join(string(f), "connector-runtime.json") }

// Load returns the zero State for a new folder, and refuses that of a newer release.
// With ErrKeychain it returns the rest of the state.
func (f Folder) Load() (State, error) {
	for {
		saved, err := f.read()
		state := saved
		if err == nil {
			err = state.fetchSecrets()
		}
		if !errors.Is(err, ErrKeychain) {
			return state, err
		}
		// A rotation may have replaced the entry since the file was read.
		if now, _ := f.read(); now == saved {
			return state, err
		}
	}
}

// read leaves the keychain alone.
func (f Folder) read() (State, error) {
	var state State
	if err := jsonfile.Read(f.StatePath(), &state); err != nil {
		return State{}, err
	}
	if state.Version > FormatVersion {
		return State{}, fmt.Errorf(
			"%s has format %d, and this release reads up to format %d: run a newer agentctl",
			f.StatePath(),
			state.Version,
			FormatVersion,
		)
	}
	return state, nil
}

// Save replaces the state in one step.
func (f Folder) Save(state State) error {
	return f.locked(context.Background(), func() error { return f.write(state) })
}

// Update changes the saved state, losing nothing that another process writes. The
// change sees no secret that is in the keychain.
func (f Folder) Update(ctx context.Context, change func(*State) error) error {
	return f.locked(ctx, func() error {
		state, err := f.read()
		if err == nil {
			err = change(&state)
		}
		if err != nil {
			return err
		}
		return f.write(state)
	})
}

// SetStorage says where the secret is wanted, and moves it there if it can.
func (f Folder) SetStorage(ctx context.Context, storage string) (inKeychain bool, err error) {
	err = f.Update(ctx, func(state *State) error {
		state.Storage = storage
		return state.fetchSecrets()
	})
	saved, readErr := f.read()
	return saved.SecretEntry != "", errors.Join(err, readErr)
}

func (f Folder) write(state State) error {
	before, _ := f.read() // a file that cannot be read names no keychain entry
	state.Version = FormatVersion
	state.stowSecrets(before)
	_ = dropEntries(state.unused(strings.Fields(before.RetiredEntries))) // their second chance
	retired := state.unused(before.keychainEntries())
	state.RetiredEntries = strings.Join(retired, " ")
	if err := jsonfile.Write(f.StatePath(), state); err != nil {
		return err
	}
	_ = dropEntries(retired) // the state is saved, and needs them no more
	return nil
}

// locked keeps other writers of the state out.
func (f Folder) locked(ctx context.Context, work func() error) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(f.lockPath())
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("wait for %s, which another agentctl may hold: %w", f.lockPath(), err)
	}
	defer lock.Close()
	f.sweep()
	return work()
}

var halfWritten = lazy.Regexp(`^connector\.json\d+$`)

// sweep deletes what a crash in the middle of a write left behind, since it holds secrets.
func (f Folder) sweep() {
	entries, _ := os.ReadDir(string(f)) // the next write reports a folder that cannot be used
	for _, entry := range entries {
		if halfWritten().MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(string(f), entry.Name()))
		}
	}
}

// Running reports whether a connector is using the folder.
func (f Folder) Running() bool { return journal.InUse(f.journalPath()) }

// Runtime reads what the connector last knew.
func (f Folder) Runtime() (runtime Runtime, err error) {
	err = jsonfile.Read(f.runtimePath(), &runtime)
	return runtime, err
}

// Forget deletes the connector's files and keychain entries, and nothing else in the folder.
func (f Folder) Forget() (err error) {
	state, _ := f.read() // a file that cannot be read names no keychain entry
	f.sweep()
	_ = dropEntries(strings.Fields(state.RetiredEntries)) // most likely gone already
	entryErr := dropEntries(new(State).unused(state.keychainEntries()))
	for _, path := range []string{f.StatePath(), f.runtimePath(), f.journalPath(), f.projectIDsPath(), f.lockPath(),
		string(f.Sharing()), f.Sharing().LockPath(), filepath.Join(string(f), agents.SocketName), filepath.Join(string(f), terminals.SocketName)} {
		if removeErr := os.Remove(path); !errors.Is(removeErr, fs.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
	}
	// These stop the jobs and the agents.
	if err := errors.Join(err, os.RemoveAll(f.jobsPath()), local.Forget(f.threadsPath()), repo.Forget(string(f)), search.Forget(string(f))); err != nil {
		return err
	}
	return entryErr
}

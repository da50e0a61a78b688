// Package config owns agentctl's own folder: where it is, and the logins that are saved there.
package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"

	"github.com/natefinch/atomic"
)

// Dir is the connector's default state folder, and holds the default data folder.
func Dir() string {
	base, _ := os.UserConfigDir() // with no home, the working folder serves
	name := "agent-controller"
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		name = "Agent Controller"
	}
	return cmp.Or(os.Getenv("AGENT_CONTROLLER_CONFIG_DIR"), filepath.Join(base, name))
}

// DefaultDataDir is the gateway's data folder, unless --data names another.
func DefaultDataDir() string { return filepath.Join(Dir(), "data") }

// Login is how the CLI reaches a gateway.
type Login struct {
	Server string `json:"server"`
	Token  string `json:"token"`
}

// CLILoginPath holds the read-and-send token that up and serve leave for the CLI.
func CLILoginPath() string { return filepath.Join(Dir(), "cli.json") }

// UserLoginPath holds the token of agentctl login, which the CLI prefers.
func UserLoginPath() string { return filepath.Join(Dir(), "login.json") }

// SavedLogins lists the CLI's logins, the preferred one first.
func SavedLogins() (logins []Login) {
	for _, path := range []string{UserLoginPath(), CLILoginPath()} {
		if saved, err := ReadLogin(path); err == nil {
			logins = append(logins, saved)
		}
	}
	return logins
}

// OperatorLoginPath holds the key of the server that has the data folder open.
func OperatorLoginPath(dataDir string) string { return filepath.Join(dataDir, "operator.json") }

// ReadLogin reads one that Save wrote.
func ReadLogin(path string) (Login, error) { return ReadJSON[Login](path) }

// Save writes it where only its owner can read it.
func (l Login) Save(path string) error { return SaveJSON(path, l) }

// ReadJSON reads a file that SaveJSON wrote.
func ReadJSON[T any](path string) (saved T, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	return saved, err
}

// SaveJSON writes a file that only its owner can read.
func SaveJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		_ = os.Chmod(path, 0o600) // the new file takes the mode of an old one, if there is one
		err = atomic.WriteFile(path, bytes.NewReader(data))
	}
	return err
}

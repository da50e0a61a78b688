// Package tools runs the tools that are defined on the machine: stdio MCP
// servers, and programs with curated actions. Nothing here takes a definition
// from the gateway, and no argument passes through a shell.
package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

const (
	formatVersion       = 1
	maxFileBytes        = 1 << 20
	maxDescriptionBytes = 300
)

var (
	sourceName   = lazy.Regexp(`^[a-z0-9][a-z0-9_-]{0,39}$`)
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
)

// Source is one server of tools. With actions it is a program, and otherwise a stdio MCP server.
type Source struct {
	Description string `json:"description,omitempty"`
	// Builtin names a program whose actions come with agentctl.
	Builtin string   `json:"builtin,omitempty"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	Folder  string   `json:"folder,omitempty"`
	// Env is set for it, and PassEnv is copied from the connector's own environment.
	Env     map[string]string `json:"env,omitempty"`
	PassEnv []string          `json:"passEnv,omitempty"`
	Actions []Action          `json:"actions,omitempty"`
}

// Sources are by name.
type Sources map[string]Source

// File is the path of the definitions.
type File string

type contents struct {
	Version int     `json:"version"`
	Sources Sources `json:"sources"`
}

// Read returns no sources if there is no file, and none if any part of it is wrong.
func (f File) Read() (Sources, error) {
	sources, err := f.parse()
	if err == nil {
		err = sources.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}
	return sources, nil
}

func (f File) parse() (Sources, error) {
	file, err := os.Open(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return Sources{}, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, errors.New("the file is over the limit of 1 MiB")
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(bytes.TrimSpace(data)) == 0 {
		return Sources{}, nil
	}
	var saved contents
	err = json.Unmarshal(data, &saved)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if saved.Version > formatVersion {
		return nil, fmt.Errorf("it has format %d, and this release reads up to format %d: run a newer agentctl", saved.Version, formatVersion)
	}
	// A misspelt "actions" would otherwise start a program as a server.
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	sources := Sources{}
	maps.Copy(sources, saved.Sources)
	return sources, strict.Decode(new(contents))
}

// Update changes the file in one step, unless the outcome would be wrong.
func (f File) Update(change func(Sources) error) error {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	lock := flock.New(string(f) + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	sources, err := f.parse()
	if err != nil {
		return fmt.Errorf("%s: %w", f, err)
	}
	if err := change(sources); err != nil {
		return err
	}
	if err := sources.check(); err != nil {
		return err
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(contents{formatVersion, sources}); err != nil {
		return err
	}
	_ = os.Chmod(string(f), 0o600) // the new file takes the mode of an old one, if there is one
	return atomic.WriteFile(string(f), &data)
}

// Announce is all that the gateway learns of them.
func (s Sources) Announce() (announced []protocol.ToolSource) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		announced = append(announced, protocol.ToolSource{Name: name, Description: s[name].complete().Description})
	}
	return announced
}

func (s Sources) check() error {
	if len(s) > protocol.MaxToolSources {
		return fmt.Errorf("the limit is %d sources", protocol.MaxToolSources)
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !sourceName().MatchString(name) {
			return fmt.Errorf("the name %q must be at most 40 small letters, digits, dashes and underscores", name)
		}
		if err := s[name].check(); err != nil {
			return fmt.Errorf("source %s: %w", name, err)
		}
	}
	return nil
}

func (s Source) check() error {
	switch {
	case s.Builtin != "" && s.Builtin != GitHub:
		return fmt.Errorf("there is no builtin %q, only %s", s.Builtin, GitHub)
	case s.Builtin != "" && s.Actions != nil:
		return errors.New("a builtin has its own actions")
	case s.Builtin == "" && s.Command == "":
		return errors.New("it needs a command")
	case s.Actions != nil && len(s.Actions) == 0:
		return errors.New("actions is empty. Leave it out for an MCP server")
	case len(s.Description) > maxDescriptionBytes:
		return fmt.Errorf("its description is over the limit of %d bytes", maxDescriptionBytes)
	case s.Folder != "" && !filepath.IsAbs(s.Folder):
		return errors.New("its folder must be a full path")
	}
	for _, name := range slices.AppendSeq(slices.Clone(s.PassEnv), maps.Keys(s.Env)) {
		if !variableName().MatchString(name) {
			return errors.New("the name of a variable may have only letters, digits and underscores")
		}
	}
	for i, action := range s.Actions {
		if slices.ContainsFunc(s.Actions[:i], func(other Action) bool { return other.Name == action.Name }) {
			return fmt.Errorf("two actions are called %q", action.Name)
		}
		if err := action.check(); err != nil {
			return fmt.Errorf("action %q: %w", action.Name, err)
		}
	}
	return nil
}

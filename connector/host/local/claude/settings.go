package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/shellrules"
)

const (
	hookEvent = "PermissionRequest"
	hookList  = "hooks." + hookEvent
	// hookSeconds is how long Claude Code lets a hook wait. Its dialog stays after that.
	hookSeconds = 24 * 60 * 60
)

// Whatever becomes of our program, the command succeeds: a hook that exits with 2 would refuse the request.
var ourHook = lazy.Regexp(`(?s)^'.*' hook --state-dir '.*' 2>/dev/null \|\| true$`)

// HookCommand is what Claude Code runs to tell the connector of a state folder of a request.
func HookCommand(agentctl, stateDir string) string {
	quote := func(word string) string { return shellrules.SingleQuote(filepath.ToSlash(word)) }
	return quote(agentctl) + " hook --state-dir " + quote(stateDir) + " 2>/dev/null || true"
}

// Settings is the path of a settings file of Claude Code's. Only our own hook in it is ever changed.
type Settings string

// UserSettings returns those for all of a user's projects.
func UserSettings(machine agent.Machine) Settings {
	return Settings(filepath.Join(home(machine), "settings.json"))
}

// read gives a file that is missing or blank as an empty object.
func (s Settings) read() (byteOrderMark, text []byte, _ error) {
	data, err := os.ReadFile(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	text = bytes.TrimPrefix(data, []byte("\uFEFF"))
	byteOrderMark = data[:len(data)-len(text)]
	if len(bytes.TrimSpace(text)) == 0 {
		return byteOrderMark, []byte("{}\n"), nil
	}
	var shape struct {
		Hooks struct {
			PermissionRequest []struct{ Hooks []json.RawMessage }
		}
	}
	if err := json.Unmarshal(text, &shape); err != nil {
		return nil, nil, fmt.Errorf("%s cannot be read as settings, and was left as it is: %w", s, err)
	}
	if !gjson.ParseBytes(text).IsObject() {
		return nil, nil, fmt.Errorf("%s is not a JSON object, and was left as it is", s)
	}
	return byteOrderMark, text, nil
}

// Hooks returns the commands of ours that are installed.
func (s Settings) Hooks() (commands []string, _ error) {
	_, text, err := s.read()
	for _, command := range gjson.GetBytes(text, hookList+".#.hooks.#.command|@flatten").Array() {
		if ourHook().MatchString(command.Str) {
			commands = append(commands, command.Str)
		}
	}
	return commands, err
}

// Disabled reports whether the file turns all hooks off.
func (s Settings) Disabled() bool {
	_, text, _ := s.read() // one that cannot be read turns nothing off
	return gjson.GetBytes(text, "disableAllHooks").Bool()
}

// SetHook makes this command our only one or, if it is empty, removes ours. It reports whether that changed the file.
func (s Settings) SetHook(command string) (changed bool, _ error) {
	installed, err := s.Hooks()
	if err != nil || strings.Join(installed, "\n") == command {
		return false, err
	}
	byteOrderMark, text, err := s.read()
	if err != nil {
		return false, err
	}
	if text, err = withoutOurHooks(text); err != nil {
		return false, err
	}
	if command != "" {
		if text, err = withHook(text, command); err != nil {
			return false, fmt.Errorf("%s was left as it is: %w", s, err)
		}
	}
	return true, s.write(slices.Concat(byteOrderMark, text))
}

// withoutOurHooks also removes the lists that this leaves empty.
func withoutOurHooks(text []byte) (_ []byte, err error) {
	for g, group := range slices.Backward(gjson.GetBytes(text, hookList).Array()) {
		for h, hook := range slices.Backward(group.Get("hooks").Array()) {
			if !ourHook().MatchString(hook.Get("command").Str) {
				continue
			}
			path := fmt.Sprint(hookList, ".", g, ".hooks.", h)
			for _, around := range []struct{ count, path string }{
				{fmt.Sprint(hookList, ".", g, ".hooks.#"), fmt.Sprint(hookList, ".", g)}, {hookList + ".#", hookList}, {"hooks.@keys.#", "hooks"},
			} {
				if gjson.GetBytes(text, around.count).Int() != 1 {
					break
				}
				path = around.path
			}
			if text, err = sjson.DeleteBytes(text, path); err != nil {
				return nil, err
			}
		}
	}
	return text, nil
}

// withHook adds text at one place, so that the rest keeps its bytes, and taking it out again restores them.
func withHook(text []byte, command string) ([]byte, error) {
	var entry bytes.Buffer
	encoder := json.NewEncoder(&entry)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields{"hooks": []fields{{"type": "command", "command": command, "timeout": hookSeconds}}}); err != nil {
		return nil, err
	}
	added := strings.TrimSpace(entry.String())
	container := gjson.GetBytes(text, hookList)
	if !container.IsArray() {
		added = fmt.Sprintf("%q: [%s]", hookEvent, added)
		container = gjson.GetBytes(text, "hooks")
	}
	end := container.Index + len(container.Raw) - 1
	switch {
	case container.Type == gjson.Null && container.Exists(), gjson.GetBytes(text, hookList).Raw == "null":
		return nil, errors.New("its hooks are null. Remove that line, and try again")
	case !container.Exists():
		added = `"hooks": {` + added + "}"
		end = bytes.LastIndexByte(text, '}')
	}
	before := bytes.TrimRight(text[:end], " \t\r\n")
	if last := before[len(before)-1]; last != '{' && last != '[' {
		added = "," + separator(text, len(before), end) + added
	}
	return slices.Concat(before, []byte(added), text[len(before):]), nil
}

// separator starts a line inside a list that has its items on lines of their own.
func separator(text []byte, from, to int) string {
	if gap := string(text[from:to]); strings.Contains(gap, "\n") {
		return gap + "  "
	}
	return " "
}

// write replaces the file that a link leads to, in one step and with the same mode.
func (s Settings) write(data []byte) error {
	path := string(s)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s is a link that leads nowhere", s)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
}

package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"agentcontroller/connector/host/local/agent"
)

const geminiShell = "run_shell_command"

// geminiActingTools are the names under which its settings can allow every command, or every edit.
var geminiActingTools = []string{"*", geminiShell, "ShellTool", "write_file", "replace"}

// geminiRuleFlags give it rules from beyond its settings.
var geminiRuleFlags = []string{"--allowed-tools", "--allowedTools", "--policy", "--admin-policy", "--adminPolicy"}

// checkGeminiAsks looks for a rule that allows every command or every edit. Rules for single commands are the user's to make.
// We cannot outrank such a rule for one process: one of ours that did would outrank the user's denials too.
// A folder's settings count even if it is not trusted now, since it may be by the time that they are read.
func checkGeminiAsks(machine agent.Machine, words []string, folder string) error {
	for _, word := range words {
		if flag, _, _ := strings.Cut(word, "="); slices.Contains(geminiRuleFlags, flag) {
			return fmt.Errorf("%s may let it act without asking. Add the agent again without that flag", flag)
		}
	}
	system := geminiSystemFolder()
	systemSettings := cmp.Or(machine.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(system, "settings.json"))
	paths := []string{
		cmp.Or(machine.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(systemSettings), "system-defaults.json")),
		filepath.Join(geminiHome(machine), "settings.json"),
		filepath.Join(folder, ".gemini", "settings.json"),
		systemSettings,
	}
	policies := []string{filepath.Join(system, "policies"), filepath.Join(geminiHome(machine), "policies")}
	var all []gjson.Result
	for _, path := range paths {
		settings, err := readGeminiSettings(path)
		if err != nil {
			return err
		}
		all = append(all, settings)
		for _, named := range slices.Concat(stringsOf(settings.Get("policyPaths")), stringsOf(settings.Get("adminPolicyPaths"))) {
			policies = append(policies, expandPath(machine, folder, named))
		}
	}
	for i, settings := range all {
		if key, tool := allowedOutright(settings, all); tool != "" {
			return fmt.Errorf("%s in %s lets it use %s without asking. Take that out, or add it to tools.confirmationRequired there", key, paths[i], tool)
		}
	}
	for _, policy := range policies {
		if err := checkGeminiPolicies(policy); err != nil {
			return err
		}
	}
	return nil
}

func geminiSystemFolder() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/GeminiCli"
	case "windows":
		return `C:\ProgramData\gemini-cli`
	default:
		return "/etc/gemini-cli"
	}
}

func expandPath(machine agent.Machine, folder, path string) string {
	path = os.Expand(path, machine.Getenv)
	if rest, found := strings.CutPrefix(filepath.ToSlash(path), "~/"); found {
		return filepath.Join(machine.Home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// readGeminiSettings reads JSON that may have comments. A missing file has no settings.
func readGeminiSettings(path string) (gjson.Result, error) {
	text, err := readRules(path)
	if err != nil {
		return gjson.Result{}, err
	}
	text = bytes.TrimSpace(pretty.Spec(text))
	if len(text) == 0 {
		return gjson.Result{}, nil
	}
	// Decoding keeps the last of two equal keys, as Gemini CLI does. A search would find the first.
	var settings any
	if err := json.Unmarshal(text, &settings); err != nil {
		return gjson.Result{}, fmt.Errorf("%s is not valid JSON (%w). Correct it", path, err)
	}
	text, err = json.Marshal(settings)
	return gjson.ParseBytes(text), err
}

func readRules(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its rules cannot be read (%w)", err)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// allowedOutright finds an acting tool that one file of settings allows. To be in tools.core is to be allowed.
func allowedOutright(settings gjson.Result, all []gjson.Result) (key, tool string) {
	for _, key := range []string{"tools.allowed", "tools.core"} {
		for _, entry := range stringsOf(settings.Get(key)) {
			tool, prefix, _ := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
			oneCommand := prefix != "" && (tool == geminiShell || tool == "ShellTool")
			if slices.Contains(geminiActingTools, tool) && !oneCommand && !needsConfirmation(tool, settings, all) {
				return key, tool
			}
		}
	}
	return "", ""
}

// needsConfirmation reports that a file lists the tool as one to ask about, and that no other file replaces that list.
func needsConfirmation(tool string, settings gjson.Result, all []gjson.Result) bool {
	const key = "tools.confirmationRequired"
	leavesOut := func(file gjson.Result) bool {
		return file.Get(key).Exists() && !slices.Contains(stringsOf(file.Get(key)), tool)
	}
	return settings.Get(key).Exists() && !slices.ContainsFunc(all, leavesOut)
}

// checkGeminiPolicies reads a policy file, or a folder of them.
func checkGeminiPolicies(path string) error {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".toml" {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, file := range files {
		text, err := readRules(file)
		if err != nil {
			return err
		}
		var policy struct{ Rule []geminiRule }
		if err := toml.Unmarshal(text, &policy); err != nil {
			return fmt.Errorf("%s is not a valid policy (%w). Correct it", file, err)
		}
		if slices.ContainsFunc(policy.Rule, geminiRule.allowsOutright) {
			return fmt.Errorf(`a rule in %s lets it run any command or change any file without asking. Make its decision "ask_user"`, file)
		}
	}
	return nil
}

type geminiRule struct {
	// ToolName and CommandPrefix are each a text, or a list of them.
	ToolName, CommandPrefix   any
	Decision, McpName         string
	CommandRegex, ArgsPattern string
	Modes                     []string
	Interactive               *bool
}

func (r geminiRule) allowsOutright() bool {
	inForce := len(r.Modes) == 0 || slices.Contains(r.Modes, usualMode) || slices.Contains(r.Modes, planMode)
	if r.Decision != "allow" || !inForce || r.McpName != "" || (r.Interactive != nil && !*r.Interactive) {
		return false
	}
	acts := slices.ContainsFunc(textsOf(r.ToolName), func(tool string) bool { return slices.Contains(geminiActingTools, tool) })
	prefixes := textsOf(r.CommandPrefix)
	anyCommand := len(prefixes) == 0 || slices.Contains(prefixes, "")
	return acts && anyCommand && matchesAnything(r.ArgsPattern) && matchesAnything(`"command":"`+r.CommandRegex)
}

// matchesAnything tries a pattern on arguments that no rule would name. Gemini CLI too uses RE2, and skips a bad pattern.
func matchesAnything(pattern string) bool {
	matched, err := regexp.MatchString(pattern, "{\x00\"command\":\"zq9 x\"\x00,\x00\"file_path\":\"zq9\"\x00}")
	return err == nil && matched
}

func textsOf(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, fmt.Sprint(item))
		}
	}
	return texts
}

package acp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/acp"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

type files = map[string]string

func machineWith(t *testing.T, written files) agent.Machine {
	home := t.TempDir()
	for name, text := range written {
		path := filepath.Join(home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return agent.Machine{Home: home, Environment: []string{"GEMINI_CLI_SYSTEM_SETTINGS_PATH=" + filepath.Join(home, "system.json")}}
}

func TestGeminiNeedsFullAccessWhereItsSettingsAskNothing(t *testing.T) {
	const (
		user      = ".gemini/settings.json"
		project   = "project/.gemini/settings.json"
		policy    = ".gemini/policies/mine.toml"
		allowRule = "[[rule]]\ndecision = 'allow'\npriority = 10\ntoolName = ['run_shell_command']\n"
		confirmed = `{"tools":{"core":["run_shell_command"],"confirmationRequired":["run_shell_command"]}}`
	)
	for name, c := range map[string]struct {
		written files
		// blamed is the file that the error names, if there is one.
		blamed string
	}{
		"no settings":            {},
		"one command":            {written: files{user: `{"tools":{"allowed":["run_shell_command(git status)"]}}`}},
		"every command":          {files{user: `{"tools":{"allowed":["run_shell_command"]}}`}, user},
		"comments and a BOM":     {files{user: "\ufeff// mine\r\n{\"tools\":{\"allowed\":[\"ShellTool()\"]}}"}, user},
		"a repeated key":         {files{project: `{"tools":{},"tools":{"allowed":["*"]}}`}, project},
		"the project's edits":    {files{project: `{"tools":{"allowed":["write_file"]}}`}, project},
		"the system's core":      {files{"system.json": `{"tools":{"core":["run_shell_command"]}}`}, "system.json"},
		"confirmed":              {written: files{user: confirmed}},
		"confirmed and replaced": {files{user: confirmed, project: `{"tools":{"confirmationRequired":[]}}`}, user},
		"broken settings":        {files{project: `{"tools":`}, project},
		"a policy":               {files{policy: allowRule}, policy},
		"a policy for anything":  {files{policy: allowRule + "commandRegex = '.*'"}, policy},
		"a policy for git":       {written: files{policy: allowRule + "commandPrefix = 'git'"}},
		"a pattern for git":      {written: files{policy: allowRule + "commandRegex = 'git (log|diff)'"}},
		"a policy for yolo":      {written: files{policy: allowRule + "modes = ['yolo']"}},
		"the project's policy":   {files{project: `{"policyPaths":["rules"]}`, "project/rules/a.toml": allowRule}, "project/rules/a.toml"},
	} {
		t.Run(name, func(t *testing.T) {
			machine := machineWith(t, c.written)
			launch := agent.Launch{Folder: filepath.Join(machine.Home, "project"), Settings: asking}
			_, err := acp.Gemini(machine).Command(launch)
			if c.blamed == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, "only with full access")
			require.ErrorContains(t, err, filepath.Join(machine.Home, c.blamed))

			launch.Settings = settingsIn(protocol.ModeFullAccess)
			_, err = acp.Gemini(machine).Command(launch)
			require.NoError(t, err)
		})
	}
}

func TestGeminiFoldersLeaveOutOurOwn(t *testing.T) {
	work, scratch := machineWith(t, files{"main.go": ""}).Home, t.TempDir()
	folders := acp.Gemini(machineWith(t, files{
		".gemini/projects.json":             fmt.Sprintf(`{"projects":{%q:"work",%q:"scratch","/never":"never"}}`, work, scratch),
		".gemini/tmp/work/chats/1.jsonl":    "",
		".gemini/tmp/scratch/chats/1.jsonl": "",
	})).Folders()
	require.Len(t, folders, 1)
	assert.Equal(t, work, folders[0].Path)
}

func TestOpenCodeNamesTheVariablesInItsSettings(t *testing.T) {
	machine := machineWith(t, files{".config/opencode/opencode.jsonc": `{"provider":{"mine":{"options":{"apiKey":"{env:MY_TOKEN}"}}}}`})
	assert.Equal(t, []string{"MY_TOKEN"}, acp.Variables(machine))
}

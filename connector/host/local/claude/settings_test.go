package claude_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/claude"
)

var ourCommand = claude.HookCommand("/opt/it's $here/agentctl", "/state")

func settingsWith(t *testing.T, text string) (claude.Settings, func() string) {
	path := filepath.Join(t.TempDir(), "settings.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o640))
	return claude.Settings(path), func() string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(data)
	}
}

func set(t *testing.T, settings claude.Settings, command string) bool {
	changed, err := settings.SetHook(command)
	require.NoError(t, err)
	return changed
}

func TestInstallingAndRemovingTheHookLeavesEveryOtherByte(t *testing.T) {
	const theirs = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "their hook --state-dir x"}]}`
	for name, before := range map[string]string{
		"empty":        "{}\n",
		"no hooks":     "{\n  \"z\": 1.50,\n  \"a\": \"<\\u00e9>\"\n}\n",
		"CRLF and BOM": "\uFEFF{\r\n\t\"model\": \"sonnet\"\r\n}\r\n",
		"other events": "\n{\n  \"hooks\": {\n    \"Stop\": [" + theirs + "]\n  },\n  \"model\": \"x\"\n}",
		"same event":   "{\n  \"hooks\": {\n    \"PermissionRequest\": [\n      " + theirs + "\n    ],\n    \"Stop\": []\n  }\n}\n",
		"one line":     `{"hooks":{"PermissionRequest":[` + theirs + `]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			settings, read := settingsWith(t, before)
			assert.True(t, set(t, settings, claude.HookCommand("/old/agentctl", "/old")))
			assert.True(t, set(t, settings, ourCommand))
			assert.False(t, set(t, settings, ourCommand))
			installed, err := settings.Hooks()
			require.NoError(t, err)
			assert.Equal(t, []string{ourCommand}, installed)

			assert.True(t, set(t, settings, ""))
			assert.Equal(t, before, read())
			assert.False(t, set(t, settings, ""))
		})
	}
}

func TestOurHookIsRemovedFromAmongOthersInOneGroup(t *testing.T) {
	ours := `{"command":"` + claude.HookCommand("/a", "/b") + `"}`
	settings, read := settingsWith(t, `{"hooks":{"PermissionRequest":[{"hooks":[{"command":"one"},`+ours+`,{"command":"two"}]}]}}`)
	assert.True(t, set(t, settings, ""))
	assert.JSONEq(t, `{"hooks":{"PermissionRequest":[{"hooks":[{"command":"one"},{"command":"two"}]}]}}`, read())
}

func TestSettingsThatCannotBeReadAreLeftAlone(t *testing.T) {
	for _, before := range []string{
		`{"a": 1,}`, "// note\n{}", `[]`, `null`, `{"hooks": []}`, `{"hooks": null}`, `{"hooks": {"PermissionRequest": {}}}`, `{} {}`,
	} {
		settings, read := settingsWith(t, before)
		_, err := settings.SetHook(ourCommand)
		require.ErrorContains(t, err, "settings.json", before)
		assert.Equal(t, before, read())
	}
}

func TestALinkToTheSettingsAndTheirModeStay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links and modes are Unix's")
	}
	target, read := settingsWith(t, "{}")
	link := filepath.Join(t.TempDir(), "settings.json")
	require.NoError(t, os.Symlink(string(target), link))
	set(t, claude.Settings(link), ourCommand)

	leadsTo, err := os.Readlink(link)
	require.NoError(t, err)
	assert.Equal(t, string(target), leadsTo)
	info, err := os.Stat(link)
	require.NoError(t, err)
	assert.EqualValues(t, 0o640, info.Mode().Perm())

	out, err := exec.Command("sh", "-c", gjson.Get(read(), "hooks.PermissionRequest.0.hooks.0.command").Str).CombinedOutput()
	require.NoError(t, err, "it succeeds even when the program has gone")
	assert.Empty(t, string(out))
}

package codex_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/codex"
)

func mustWrite(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func mustWriteRollout(t *testing.T, codexHome, folder string, at time.Time) {
	t.Helper()
	path := filepath.Join(codexHome, "sessions", at.Format("2006/01/02/rollout-2006-01-02T15-04-05.jsonl"))
	mustWrite(t, path, fmt.Sprintf(`{"type":"session_meta","payload":{"cwd":%q,"base_instructions":{"text":%q}}}`+"\n", folder, strings.Repeat("long ", 5000)))
	require.NoError(t, os.Chtimes(path, at, at))
}

func TestVariablesAreThoseThatTheSettingsName(t *testing.T) {
	const settings = `model = "any"
[model_providers.work]
env_key = "WORK_KEY"
env_http_headers = { "X-Team" = "WORK_TEAM" }
http_headers = { "X-Fixed" = "not a name" }
[model_providers.local]
base_url = "http://localhost:11434/v1"
[mcp_servers.issues]
bearer_token_env_var = "ISSUES_TOKEN"
[mcp_servers.files]
env = { FIXED = "value" }
env_vars = ["WORK_KEY", { name = "FILES_ROOT", source = "local" }]
`
	for name, text := range map[string]string{"clean": settings, "saved on Windows": "\uFEFF" + strings.ReplaceAll(settings, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			elsewhere := t.TempDir()
			mustWrite(t, filepath.Join(elsewhere, "config.toml"), text)
			machine := agent.Machine{Home: t.TempDir(), Environment: []string{"CODEX_HOME=" + elsewhere}}
			assert.Equal(t, []string{"FILES_ROOT", "ISSUES_TOKEN", "WORK_KEY", "WORK_TEAM"}, codex.Variables(machine))
		})
	}
}

func TestFoldersComeFromConversationsAndTrustedProjects(t *testing.T) {
	machine := agent.Machine{Home: t.TempDir()}
	assert.Empty(t, codex.New(machine).Folders())

	codexHome := filepath.Join(machine.Home, ".codex")
	shop, blog, notes := filepath.Join(machine.Home, "my 商店"), filepath.Join(machine.Home, "blog"), filepath.Join(machine.Home, "notes")
	mustWrite(t, filepath.Join(codexHome, "config.toml"), fmt.Sprintf(
		"[projects.%q]\ntrust_level = 'trusted'\n[projects.%q]\ntrust_level = 'trusted'\n[projects.'/downloads']\ntrust_level = 'untrusted'\n", shop, notes))
	day := time.Date(2026, 12, 30, 9, 0, 0, 0, time.Local)
	mustWriteRollout(t, codexHome, shop, day)
	mustWriteRollout(t, codexHome, blog, day.AddDate(0, 0, 1))
	mustWriteRollout(t, codexHome, shop, day.AddDate(0, 0, 2))
	mustWrite(t, filepath.Join(codexHome, "sessions/2027/01/02/rollout-cut-off.jsonl"), `{"type":"sess`)

	want := []agent.Folder{{Path: shop, UsedAt: day.AddDate(0, 0, 2)}, {Path: blog, UsedAt: day.AddDate(0, 0, 1)}, {Path: notes}}
	assert.Equal(t, want, codex.New(machine).Folders())
}

func TestFoldersReadOnlyTheNewestConversations(t *testing.T) {
	machine := agent.Machine{Home: t.TempDir()}
	start := time.Date(2026, 12, 25, 0, 0, 0, 0, time.Local)
	for i := range 310 {
		mustWriteRollout(t, filepath.Join(machine.Home, ".codex"), filepath.Join(machine.Home, fmt.Sprint(i)), start.Add(time.Duration(i)*time.Hour))
	}
	folders := codex.New(machine).Folders()
	require.Len(t, folders, 300)
	assert.Equal(t, filepath.Join(machine.Home, "309"), folders[0].Path)
	assert.Equal(t, filepath.Join(machine.Home, "10"), folders[299].Path)
}

package acp

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
)

const (
	// geminiInOneProcess keeps it from starting itself again, in a child that would survive a kill.
	geminiInOneProcess = "GEMINI_CLI_NO_RELAUNCH=true"
	// geminiPlanTool begins the id of the call that proposes a plan, whose kind is only "other".
	geminiPlanTool = "exit_plan_mode"
	geminiSignIn   = "Run `gemini` on the laptop and sign in, or set GEMINI_API_KEY for the connector."
)

func geminiHome(machine agent.Machine) string {
	return filepath.Join(cmp.Or(machine.Getenv("GEMINI_CLI_HOME"), machine.Home), ".gemini")
}

// geminiFolders reads its list of projects, each of which has a folder of chats.
func geminiFolders(machine agent.Machine) (folders []agent.Folder) {
	list, err := os.ReadFile(filepath.Join(geminiHome(machine), "projects.json"))
	if err != nil {
		return nil
	}
	for path, name := range gjson.GetBytes(list, "projects").ForEach {
		chats, err := os.Stat(filepath.Join(geminiHome(machine), "tmp", name.Str, "chats"))
		// An empty folder is one of ours, in which it was only probed.
		if entries, _ := os.ReadDir(path.Str); err == nil && len(entries) > 0 {
			folders = append(folders, agent.Folder{Path: path.Str, UsedAt: chats.ModTime()})
		}
	}
	return folders
}

// geminiAwaitsSignIn reports that it is set to sign in with Google and has not.
// It would then wait for a person, and never answer initialize. The sign-in itself is not read.
func geminiAwaitsSignIn(machine agent.Machine) bool {
	settings, err := readGeminiSettings(filepath.Join(geminiHome(machine), "settings.json"))
	if err != nil || settings.Get("security.auth.selectedType").Str != "oauth-personal" {
		return false
	}
	elsewhere := []string{"GEMINI_FORCE_ENCRYPTED_FILE_STORAGE", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN"}
	if slices.ContainsFunc(elsewhere, func(name string) bool { return machine.Getenv(name) != "" }) {
		return false
	}
	_, err = os.Stat(filepath.Join(geminiHome(machine), "oauth_creds.json"))
	return os.IsNotExist(err)
}

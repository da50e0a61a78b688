package acp

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol/lazy"
)

const (
	// geminiInOneProcess keeps it from starting itself again, in a child that would survive a kill.
	geminiInOneProcess = "GEMINI_CLI_NO_RELAUNCH=true"
	// geminiWithoutTerminal has it run commands on pipes. From a terminal's screen it reports output padded, and often without its end.
	geminiWithoutTerminal = "GEMINI_PTY_INFO=child_process"
	// geminiReportsExits has it report a command as its model is told. Otherwise one that failed looks like one that passed.
	geminiReportsExits = "--debug"
	// geminiPlanTool begins the id of the call that proposes a plan, whose kind is only "other".
	geminiPlanTool = "exit_plan_mode"
	geminiSignIn   = "Run gemini on that machine and sign in, or set GEMINI_API_KEY for the connector."
)

// geminiCommand adds a flag only where the words are plainly Gemini CLI's own, and not a wrapper's.
func geminiCommand(words []string) agent.Command {
	if slices.Contains(words, "--acp") && !slices.Contains(words, geminiReportsExits) && !slices.Contains(words, "-d") {
		words = append(slices.Clone(words), geminiReportsExits)
	}
	return agent.Command{Words: words, Variables: []string{geminiInOneProcess, geminiWithoutTerminal}}
}

// geminiResultEnd follows a command's output. It has no exit code where that was 0.
var geminiResultEnd = lazy.Regexp(`(?:\nExit Code: (-?\d+))?(?:\nSignal: (\w+))?(?:\nBackground PIDs: .*)?\nProcess Group PGID: \d+\z`)

// readGeminiResult takes apart its report of a command. Any other text stays whole.
func readGeminiResult(report string) (output string, exitCode *int) {
	const searchedBytes = 1024
	// A shell gives this, and more by the signal's number, for a command that was killed.
	const killed = 128
	output, isResult := strings.CutPrefix(report, "Output: ")
	end := geminiResultEnd().FindStringSubmatch(output[max(len(output)-searchedBytes, 0):])
	if !isResult || end == nil {
		return report, nil
	}
	code, _ := strconv.Atoi(end[1]) // with none it is 0
	if signal := end[2]; signal != "" && code == 0 {
		number, _ := strconv.Atoi(signal) // it may be a name
		code = killed + number
	}
	output = strings.TrimSuffix(output, end[0])
	if output == "(empty)" {
		output = ""
	}
	return output, &code
}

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

package acp

import (
	"cmp"
	"path/filepath"

	"agentcontroller/shared/protocol/lazy"
)

// geminiFolder begins Gemini CLI's description of a command. The agent's own words follow in parentheses.
var geminiFolder = lazy.Regexp(`^\[(?:in|current working directory) (.+?)\](?: \(| \[|$)`)

// folderOf is where a command would run, or nothing if the agent does not say. ACP has no field for it.
func (s *session) folderOf(c *call, description string) string {
	folder := cmp.Or(c.input.Get("workdir").Str, c.input.Get("cwd").Str, c.input.Get("dir_path").Str)
	if match := geminiFolder().FindStringSubmatch(description); match != nil && s.program == geminiCLI {
		folder = match[1]
	}
	if folder == "" || filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join(s.launch.Folder, folder)
}

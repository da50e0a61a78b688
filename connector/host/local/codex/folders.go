package codex

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
)

const (
	// maxRollouts is how many of the newest conversations are read.
	maxRollouts = 300
	// headBytes holds a rollout's folder, which comes before the long instructions of its first line.
	headBytes = 16 << 10
)

// Folders lists the newest first. One that is only named in the settings has no time.
func (d driver) Folders() (folders []agent.Folder) {
	used := map[string]time.Time{}
	for path, project := range readConfig(d.machine).Projects {
		if project.TrustLevel == "trusted" {
			used[path] = time.Time{}
		}
	}
	for _, path := range newestRollouts(d.rollouts(), 3, maxRollouts) {
		folder, err := readRollout(path)
		if err == nil && folder.UsedAt.After(used[folder.Path]) {
			used[folder.Path] = folder.UsedAt
		}
	}
	for path, at := range used {
		if filepath.IsAbs(path) {
			folders = append(folders, agent.Folder{Path: path, UsedAt: at})
		}
	}
	slices.SortFunc(folders, func(a, b agent.Folder) int {
		return cmp.Or(b.UsedAt.Compare(a.UsedAt), cmp.Compare(a.Path, b.Path))
	})
	return folders
}

// newestRollouts goes down through folders of years, months and days, whose names sort by time.
func newestRollouts(folder string, depth, limit int) (paths []string) {
	entries, _ := os.ReadDir(folder) // what cannot be read suggests nothing
	for _, entry := range slices.Backward(entries) {
		path := filepath.Join(folder, entry.Name())
		switch {
		case len(paths) == limit:
			return paths
		case depth > 0:
			paths = append(paths, newestRollouts(path, depth-1, limit-len(paths))...)
		case entry.Type().IsRegular() && filepath.Ext(path) == ".jsonl":
			paths = append(paths, path)
		}
	}
	return paths
}

func readRollout(path string) (agent.Folder, error) {
	file, err := os.Open(path)
	if err != nil {
		return agent.Folder{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return agent.Folder{}, err
	}
	head, err := io.ReadAll(io.LimitReader(file, headBytes))
	if err != nil {
		return agent.Folder{}, err
	}
	return agent.Folder{Path: gjson.GetBytes(head, "payload.cwd").Str, UsedAt: info.ModTime()}, nil
}

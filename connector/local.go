package connector

import (
	"path/filepath"

	"agentcontroller/connector/host/local"
	"agentcontroller/connector/host/local/drivers"
	"agentcontroller/connector/sharing"
)

// Sharing says what the agents of the connector that runs on this folder may do.
func (f Folder) Sharing() sharing.File { return sharing.File(filepath.Join(string(f), "sharing.json")) }

func (f Folder) threadsPath() string { return filepath.Join(string(f), "threads") }

// openLocal opens the host of this machine's own agents, which run in other folders than ours.
func (o Options) openLocal() (*local.Host, error) {
	folder, err := filepath.Abs(string(o.Folder))
	if err != nil {
		return nil, err
	}
	config := local.Config{
		Dir: Folder(folder).threadsPath(), Sharing: o.Folder.Sharing(), Environment: o.AgentEnvironment,
		Drivers: drivers.All, Clock: o.Clock, Log: o.Log,
	}
	if o.Program != "" {
		config.Tools = func(threadID string) []string {
			return []string{o.Program, "mcp", "--thread", threadID, "--state-dir", folder}
		}
	}
	return local.Open(config)
}

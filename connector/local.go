package connector

import (
	"path/filepath"

	"agentcontroller/connector/agents"
	"agentcontroller/connector/host/local"
	"agentcontroller/connector/host/local/drivers"
	"agentcontroller/connector/repo"
	"agentcontroller/connector/sharing"
)

// Sharing says what the agents of the connector that runs on this folder may do.
func (f Folder) Sharing() sharing.File { return sharing.File(filepath.Join(string(f), "sharing.json")) }

func (f Folder) threadsPath() string { return filepath.Join(string(f), "threads") }

// openLocal opens the host of this machine's own agents.
func (o Options) openLocal(folders *repo.Service) (*local.Host, error) {
	config := local.Config{
		Dir: Folder(folders.Dir).threadsPath(), Sharing: o.Folder.Sharing(), Environment: o.AgentEnvironment,
		Drivers: drivers.All, BeforeTurn: folders.BeforeTurn, Clock: o.Clock, Log: o.Log,
		Keepers: o.StandIns.Keepers, StandIn: o.StandIns.Agents,
	}
	if o.Program != "" {
		config.MayRest = o.StandIns.Keepers == nil
		config.Tools = func(threadID string) []string {
			return []string{o.Program, "mcp", "--thread", threadID, "--state-dir", folders.Dir}
		}
		config.ToolServer = func(threadID, runFolder string) local.ToolServer {
			server := agents.Config{Socket: o.Folder.AgentSocket, ThreadID: threadID, Version: o.Version, Clock: o.Clock}
			return agents.NewCarried(server, filepath.Join(runFolder, "executions.json")).Answer
		}
	}
	return local.Open(config)
}

// openFolders opens what works in threads' folders. Its own must be absolute, since agents and git run in others.
func (o Options) openFolders() (*repo.Service, error) {
	dir, err := filepath.Abs(string(o.Folder))
	if err != nil {
		return nil, err
	}
	return repo.Open(repo.Config{Dir: dir, Sharing: o.Folder.Sharing(), Environment: o.AgentEnvironment, Clock: o.Clock, Log: o.Log})
}

// Package localagents knows the coding agents that are installed on this machine: which can
// run, with what environment, where they have worked, and how to give them our tools.
package localagents

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/drivers"
	"agentcontroller/connector/host/local/roster"
	"agentcontroller/connector/sharing"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/settings"
)

var secretSetting = lazy.Regexp(`KEY|SECRET|TOKEN$`)

// Environment is ours, less our own secrets and the mark of an agent that may have started us.
func Environment() []string {
	withheld := []string{"AGENT_CONTROLLER_TOKEN", "AGENT_CONTROLLER_T3_TOKEN", "CLAUDECODE"}
	for _, setting := range settings.All() {
		if secretSetting().MatchString(setting.Name) {
			withheld = append(withheld, setting.Name)
		}
	}
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(withheld, name)
	})
}

// ThisMachine is what a driver needs to know of it.
func ThisMachine() agent.Machine {
	home, _ := os.UserHomeDir() // with none, an agent says what it lacks
	return agent.Machine{Environment: Environment(), Home: home}
}

// Probe asks each agent about itself, as the connector would.
func Probe(ctx context.Context, shared sharing.Settings) ([]protocol.Provider, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	// Always the same folder, since some agents keep a list of those that they have been in.
	machine := ThisMachine()
	machine.Scratch = filepath.Join(cache, "agent-controller", "scratch")
	if err := os.MkdirAll(machine.Scratch, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, roster.ProbeTimeout)
	defer cancel()
	all := drivers.All(machine, shared.Agents)
	providers := make([]protocol.Provider, len(all))
	var asking sync.WaitGroup
	for i, driver := range all {
		asking.Go(func() { providers[i] = roster.Limit(driver.Probe(ctx), shared.AllowFullAccess) })
	}
	asking.Wait()
	return providers, nil
}

const maxOffered = 15

// Installed only looks on PATH, and starts nothing.
func Installed(shared sharing.Settings) (found []agent.Driver) {
	for _, driver := range drivers.All(ThisMachine(), shared.Agents) {
		if agent.Installed(driver.Program()) {
			found = append(found, driver)
		}
	}
	return found
}

// WorkedIn lists the folders that the agents have worked in, the latest first. A home folder holds too much to offer.
func WorkedIn(agents []agent.Driver) (offered []string) {
	var folders []agent.Folder
	for _, driver := range agents {
		folders = append(folders, driver.Folders()...)
	}
	slices.SortFunc(folders, func(x, y agent.Folder) int { return cmp.Or(y.UsedAt.Compare(x.UsedAt), cmp.Compare(x.Path, y.Path)) })
	home, _ := filepath.EvalSymlinks(ThisMachine().Home) // with none, only the root is left out
	for _, folder := range folders {
		path, err := filepath.EvalSymlinks(folder.Path)
		if err != nil || !filepath.IsAbs(path) || filepath.Dir(path) == path ||
			strings.HasPrefix(home+string(filepath.Separator), path+string(filepath.Separator)) {
			continue
		}
		if !slices.Contains(offered, path) && len(offered) < maxOffered {
			offered = append(offered, path)
		}
	}
	return offered
}

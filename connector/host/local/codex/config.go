package codex

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"agentcontroller/connector/host/local/agent"
)

const maxConfigBytes = 4 << 20

// config is the part of the user's config.toml that we read.
type config struct {
	Projects map[string]struct {
		TrustLevel string `toml:"trust_level"`
	} `toml:"projects"`
	Providers map[string]service `toml:"model_providers"`
	Servers   map[string]service `toml:"mcp_servers"`
}

// service is a model provider or an MCP server, by the variables that it reads.
type service struct {
	Key     string            `toml:"env_key"`
	Token   string            `toml:"bearer_token_env_var"`
	Headers map[string]string `toml:"env_http_headers"`
	// Passed holds names, or tables with a name.
	Passed []any `toml:"env_vars"`
}

func home(machine agent.Machine) string {
	return cmp.Or(machine.Getenv("CODEX_HOME"), filepath.Join(machine.Home, ".codex"))
}

// readConfig returns nothing for a file that is missing or faulty. Probe reports the fault in Codex's own words.
func readConfig(machine agent.Machine) (c config) {
	file, err := os.Open(filepath.Join(home(machine), "config.toml"))
	if err != nil {
		return config{}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxConfigBytes))
	if err != nil {
		return config{}
	}
	if err := toml.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &c); err != nil {
		return config{}
	}
	return c
}

// Variables names, in order, the variables that the user's Codex settings take keys and headers from.
func Variables(machine agent.Machine) []string {
	c := readConfig(machine)
	var names []string
	for _, services := range []map[string]service{c.Providers, c.Servers} {
		for _, s := range services {
			names = append(names, s.variables()...)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	slices.Sort(names)
	return slices.Compact(names)
}

func (s service) variables() []string {
	names := slices.AppendSeq([]string{s.Key, s.Token}, maps.Values(s.Headers))
	for _, passed := range s.Passed {
		if table, isTable := passed.(map[string]any); isTable {
			passed = table["name"]
		}
		if name, isName := passed.(string); isName {
			names = append(names, name)
		}
	}
	return names
}

package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol/lazy"
)

// openCodeSettings is the variable whose settings OpenCode lays over the user's and the folder's.
const openCodeSettings = "OPENCODE_CONFIG_CONTENT"

// openCodeHeading begins each agent in what `opencode agent list` prints. Its rules follow, as JSON.
var openCodeHeading = lazy.Regexp(`(?m)^(\S.*) \((primary|subagent|all)\)\r?$`)

var openCodeVariable = lazy.Regexp(`\{env:(\w+)\}`)

// Variables names those that the user's settings for OpenCode take values from.
func Variables(machine agent.Machine) (names []string) {
	folder := filepath.Join(cmp.Or(machine.Getenv("XDG_CONFIG_HOME"), filepath.Join(machine.Home, ".config")), "opencode")
	for _, path := range []string{filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"), machine.Getenv("OPENCODE_CONFIG")} {
		settings, _ := os.ReadFile(path) // a missing file names none
		for _, match := range openCodeVariable().FindAllSubmatch(settings, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

// openCodePassword locks the HTTP API that it opens on loopback, through which anyone could answer its requests.
func openCodePassword() string { return "OPENCODE_SERVER_PASSWORD=" + rand.Text() }

// openCodeListsRules reports a version that is known to. An older one may too.
func openCodeListsRules(version string) bool {
	parsed, err := semver.NewVersion(version)
	return err == nil && !parsed.LessThan(semver.MustParse("1.19.5"))
}

// makeOpenCodeAsk reads the rules that hold in a folder, and returns a variable that makes them ask in one process.
func (d *Driver) makeOpenCodeAsk(ctx context.Context, folder string, fullAccess bool) ([]string, error) {
	agents, err := d.listOpenCodeAgents(ctx, folder, nil)
	if err != nil {
		return nil, err
	}
	settings, err := askingSettings(d.machine.Getenv(openCodeSettings), agents, fullAccess)
	if err != nil {
		return nil, err
	}
	variables := []string{openCodeSettings + "=" + settings}
	if d.builtIn == openCode {
		return variables, nil
	}
	// An added command may set that variable itself, or drop it.
	agents, err = d.listOpenCodeAgents(ctx, folder, variables)
	if err != nil {
		return nil, err
	}
	if !fullAccess && slices.ContainsFunc(agents, openCodeAgent.actsUnasked) {
		return nil, fmt.Errorf("its command does not pass on %s, by which it is made to ask. Add the agent with one that does", openCodeSettings)
	}
	return variables, nil
}

func (d *Driver) listOpenCodeAgents(ctx context.Context, folder string, variables []string) (agents []openCodeAgent, err error) {
	listing, err := d.runOpenCode(ctx, folder, variables, "agent", "list")
	if err != nil {
		return nil, err
	}
	unreadable := errors.New("its list of agents does not show its rules, so it cannot be made to ask. Update OpenCode")
	for _, at := range openCodeHeading().FindAllStringSubmatchIndex(listing, -1) {
		listed := openCodeAgent{name: listing[at[2]:at[3]], mode: listing[at[4]:at[5]]}
		if err := json.NewDecoder(strings.NewReader(listing[at[1]:])).Decode(&listed.rules); err != nil {
			return nil, unreadable
		}
		agents = append(agents, listed)
	}
	if len(agents) == 0 {
		return nil, unreadable
	}
	return agents, nil
}

// runOpenCode runs the driver's command with other arguments in place of acp.
func (d *Driver) runOpenCode(ctx context.Context, folder string, variables []string, arguments ...string) (string, error) {
	at := slices.Index(d.words, "acp")
	if at < 1 {
		return "", errors.New("it is OpenCode, whose rules can be read only through a command that has the word acp. Add it with the command: opencode acp")
	}
	return d.machine.Output(ctx, folder, agent.Command{Words: slices.Concat(d.words[:at], arguments), Variables: variables})
}

// Package claude drives Claude Code, headless, by its stream of JSON lines, and follows its terminal by its files and a hook.
package claude

import (
	"cmp"
	"context"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

const (
	program = "claude"
	// oldest is the first version that we know to say when it takes a prompt, and to write it down first.
	oldest = "2.1.300"
	// ownDefault is Claude Code's name for the model that it would choose.
	ownDefault = "default"
	planMode   = "plan"
	bypassMode = "bypassPermissions"
	// userSettingsOnly leaves out a folder's own CLAUDE.md, settings, commands, hooks and servers.
	userSettingsOnly = "--setting-sources=user"
)

// permissionModes has Claude Code's name for each of our runtime modes.
var permissionModes = map[string]string{
	protocol.ModeApprovalRequired: "default",
	protocol.ModeAcceptEdits:      "acceptEdits",
	protocol.ModeAuto:             "auto",
	protocol.ModeFullAccess:       bypassMode,
}

func permissionMode(settings agent.Settings) string {
	if settings.InteractionMode == protocol.InteractionPlan {
		return planMode
	}
	return permissionModes[settings.RuntimeMode]
}

// settingsOf reads one of Claude Code's modes. What that leaves open is empty.
func settingsOf(mode string) agent.Settings {
	switch mode {
	case planMode:
		return agent.Settings{InteractionMode: protocol.InteractionPlan}
	case "dontAsk": // it refuses whatever the default would ask about
		mode = permissionModes[protocol.ModeApprovalRequired]
	}
	for ours, theirs := range permissionModes {
		if theirs == mode {
			return agent.Settings{RuntimeMode: ours, InteractionMode: protocol.InteractionDefault}
		}
	}
	return agent.Settings{}
}

type fields = map[string]any

type driver struct{ machine agent.Machine }

// New returns the driver of Claude Code.
func New(machine agent.Machine) agent.Driver { return driver{machine} }

func (driver) ID() string      { return "claude-code" }
func (driver) Name() string    { return "Claude Code" }
func (driver) Program() string { return program }

func headless(args ...string) agent.Command {
	return agent.Command{
		Words: append([]string{program, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"}, args...),
		// Without eager flushing, a prompt that has run can be missing from the session's file after a kill.
		Variables: []string{"CLAUDE_CODE_EAGER_FLUSH=1", "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1"},
	}
}

// Command implements agent.Driver. Each value is joined to its flag, so that none can be read as another flag.
func (d driver) Command(launch agent.Launch) (agent.Command, error) {
	args := []string{
		"--include-partial-messages", "--permission-prompt-tool=stdio",
		"--permission-mode=" + permissionMode(launch.Settings), "--model=" + launch.Settings.Model,
	}
	if launch.Settings.RuntimeMode == protocol.ModeFullAccess {
		args = append(args, "--allow-dangerously-skip-permissions")
	}
	switch {
	case d.File(launch.SessionID) != "":
		args = append(args, "--resume="+launch.SessionID)
	case launch.SessionID == "" && launch.ForkOf != "":
		args = append(args, "--resume="+launch.ForkOf, "--fork-session", "--session-id="+uuidOf(launch.RunID))
		if launch.ForkAt != "" {
			args = append(args, "--resume-session-at="+launch.ForkAt)
		}
	default:
		args = append(args, "--session-id="+uuidOf(launch.RunID))
	}
	// Headless, it would run a project's hooks and MCP servers without asking whether the folder is trusted.
	notice := ""
	if !d.trusts(launch.Folder) {
		args = append(args, userSettingsOnly)
		notice = untrustedNotice(launch.Folder)
	}
	if len(launch.Tools) > 0 {
		args = append(args, carriedTools)
	}
	command := headless(args...)
	command.Notice = notice
	command.Prose = `"text_delta"`
	command.Totals = d.startingTotals(launch)
	return command, nil
}

// uuidOf derives the id that Claude Code knows a prompt or a new session by.
func uuidOf(id string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("agent-controller:"+id)).String()
}

func control(id string, request fields) agent.Frame {
	return fields{"type": "control_request", "request_id": id, "request": request}
}

// Probe implements agent.Driver.
func (d driver) Probe(ctx context.Context) protocol.Provider {
	provider := agent.Provider(d, "claude", protocol.Capabilities{
		RuntimeModes:     []string{protocol.ModeApprovalRequired, protocol.ModeAcceptEdits, protocol.ModeAuto, protocol.ModeFullAccess},
		InteractionModes: []string{protocol.InteractionDefault, protocol.InteractionPlan},
		Steer:            true, Pictures: true, Fork: true,
	})
	if !agent.Installed(program) {
		return agent.Missing(provider, program)
	}
	printed, err := d.machine.Output(ctx, d.machine.Scratch, agent.Command{Words: []string{program, "--version"}})
	if err != nil {
		return agent.Broken(provider, "Claude Code does not start: %v", err)
	}
	provider.Version = versionPattern().FindString(printed)
	if version, err := semver.NewVersion(provider.Version); err == nil && version.LessThan(semver.MustParse(oldest)) {
		return agent.TooOld(provider, oldest)
	}
	self, settings, err := d.describe(ctx, d.machine.Scratch, userSettingsOnly)
	if err != nil {
		return agent.Broken(provider, "Claude Code does not start: %v", err)
	}
	provider.Models = models(self, cmp.Or(d.machine.Getenv("ANTHROPIC_MODEL"), settings.Get("effective.model").Str, ownDefault))
	if !self.Get("models.#(supportsAutoMode==true)").Exists() {
		provider.Capabilities.RuntimeModes = slices.DeleteFunc(provider.Capabilities.RuntimeModes, func(mode string) bool { return mode == protocol.ModeAuto })
	}
	if signedOut(self.Get("account")) {
		return agent.SignedOut(provider, "Run claude on that machine, and type /login.")
	}
	provider.Auth.Status = "authenticated"
	return provider
}

// describe asks a process that runs none of the user's hooks or servers, and leaves no session.
func (d driver) describe(ctx context.Context, folder string, args ...string) (self, settings gjson.Result, _ error) {
	args = append(args, "--strict-mcp-config", "--no-session-persistence", `--settings={"disableAllHooks":true}`)
	pipe, err := d.machine.Dial(ctx, folder, headless(args...))
	if err != nil {
		return self, settings, err
	}
	defer pipe.Close()
	ask := func(subtype string) (gjson.Result, error) {
		reply, err := pipe.Ask(
			control(subtype, fields{"subtype": subtype}),
			func(frame gjson.Result) bool { return frame.Get("response.request_id").Str == subtype },
		)
		return reply.Get("response.response"), err
	}
	if self, err = ask("initialize"); err != nil {
		return self, settings, err
	}
	settings, err = ask("get_settings")
	return self, settings, err
}

// models lists the user's own choice too, which may be a name that Claude Code does not list.
func models(self gjson.Result, chosen string) []protocol.Model {
	var listed []protocol.Model
	for _, model := range self.Get("models").Array() {
		slug := model.Get("value").Str
		listed = append(listed, protocol.Model{Slug: slug, Name: cmp.Or(model.Get("displayName").Str, slug), IsDefault: slug == chosen})
	}
	if !slices.ContainsFunc(listed, func(model protocol.Model) bool { return model.IsDefault }) {
		listed = append(listed, protocol.Model{Slug: chosen, Name: chosen, IsDefault: true, IsCustom: true})
	}
	return listed
}

// signedOut goes by the account's description alone. The credentials themselves are never read.
func signedOut(account gjson.Result) bool {
	key := account.Get("apiKeySource").Str
	return account.Get("apiProvider").Str == "firstParty" && account.Get("tokenSource").Str == "none" && (key == "" || key == "none")
}

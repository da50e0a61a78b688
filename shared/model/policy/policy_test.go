package policy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/policy"
)

var (
	prompt   = policy.Action{Capability: policy.AgentPrompt}
	status   = policy.Action{Capability: policy.Status}
	accept   = policy.Action{Capability: policy.ApprovalResponse, Accepts: true}
	decline  = policy.Action{Capability: policy.ApprovalResponse}
	always   = policy.Action{Capability: policy.PersistentApproval, Accepts: true}
	answer   = policy.Action{Capability: policy.UserInputResponse}
	terminal = policy.Action{Capability: policy.TerminalInput}
	// fridayNight is 23:30 in London and 18:30 in New York.
	fridayNight = time.Date(2026, 12, 25, 23, 30, 0, 0, time.UTC)
)

func shell(command string) policy.Action {
	return policy.Action{Capability: policy.ShellInput, Shell: command}
}

func profile(id string) policy.Profile {
	found, _ := policy.BuiltIn(id)
	return found
}

func hours(t *testing.T, text string) (parsed policy.Windows) {
	require.NoError(t, parsed.UnmarshalText([]byte(text)))
	return parsed
}

func TestEvaluate(t *testing.T) {
	typist := policy.Profile{ID: "typist", Capabilities: []policy.Capability{policy.TerminalInput}}
	const london = `"timeZone":"Europe/London"`
	for _, test := range []struct {
		action  policy.Action
		context policy.Context
		want    string
	}{
		{prompt, policy.Context{}, "allowed low command_type baseline.default"},
		{shell("ls"), policy.Context{}, "allowed medium command_type baseline.shell-input"},
		{accept, policy.Context{}, "allowed medium command_type baseline.approval-accept"},
		{always, policy.Context{}, "allowed high command_type baseline.approval-accept-for-session"},
		{answer, policy.Context{}, "allowed low command_type baseline.user-input-response"},
		{shell("sh -c 'rm -Rf x'"), policy.Context{}, "held high command_type shell.destructive.rm-rf"},
		{shell("npm ci"), policy.Context{}, "held medium command_type shell.package-install.node"},
		{terminal, policy.Context{Profile: typist}, "held high command_type baseline.terminal-input"},

		{shell("ls"), policy.Context{Tier: "unheard-of"}, "denied blocked subscription_tier tier.free"},
		{shell("ls"), policy.Context{Tier: "starter"}, "held medium risk_level tier.starter"},
		{accept, policy.Context{Tier: "starter"}, "allowed medium command_type baseline.approval-accept"},
		{decline, policy.Context{Tier: "starter"}, "allowed low command_type baseline.default"},
		{always, policy.Context{Tier: "pro"}, "held high risk_level tier.pro"},

		{prompt, policy.Context{Profile: profile("deleted-profile")}, "denied blocked device device.profile.read-only"},
		{always, policy.Context{Profile: profile("agent-controller")}, "denied blocked device device.profile.agent-controller"},
		{terminal, policy.Context{}, "denied blocked device device.profile.power-controller"},

		{answer, policy.Context{}, "allowed low command_type baseline.user-input-response"},

		{shell("ls"), policy.Context{Network: policy.Untrusted}, "held high network_location network.untrusted"},
		{accept, policy.Context{Network: policy.Untrusted}, "held medium risk_level network.untrusted"},
		{status, policy.Context{Network: policy.BlockedNetwork}, "denied blocked network_location network.blocked"},

		{status, policy.Context{AllowedHours: hours(t, `{"start":9,"end":18,`+london+`}`)}, "denied blocked time_window time.allowed-hours"},
		{prompt, policy.Context{AllowedHours: hours(t, `{"start":22,"end":6,`+london+`}`)}, "allowed low command_type baseline.default"},
		{prompt, policy.Context{AllowedHours: hours(t, `{"start":9,"end":19,"timeZone":"America/New_York"}`)}, "allowed low command_type baseline.default"},
		{prompt, policy.Context{AllowedHours: hours(t, `{"start":0,"end":0,"days":[1],"outside":"approval",`+london+`}`)}, "held high time_window time.allowed-hours"},
		{prompt, policy.Context{AllowedHours: hours(t, `{"start":9,"end":18,"capabilities":["shell_input"],`+london+`}`)}, "allowed low command_type baseline.default"},
		{prompt, policy.Context{AllowedHours: hours(t, " 0 - 24 ")}, "allowed low command_type baseline.default"},

		// The first denial wins. A tie between holds goes to the shell rule, and otherwise the higher risk wins.
		{shell("sudo ls"), policy.Context{Tier: "free", Network: policy.BlockedNetwork}, "denied blocked subscription_tier tier.free"},
		{shell("sudo ls"), policy.Context{Network: policy.Untrusted}, "held high command_type shell.destructive.sudo"},
		{shell("npm ci"), policy.Context{Network: policy.Untrusted}, "held high network_location network.untrusted"},
	} {
		t.Run(test.want, func(t *testing.T) {
			if test.context.Now = fridayNight; test.context.Profile.ID == "" {
				test.context.Profile = profile(policy.PowerProfile)
			}
			decision, verdict := policy.Evaluate(test.action, test.context), "allowed"
			if decision.Denied() {
				verdict = "denied"
			} else if decision.RequiresApproval {
				verdict = "held"
			}
			assert.Equal(t, test.want, fmt.Sprintf("%s %s %s %s", verdict, decision.Risk, decision.Dimension, decision.MatchedRule))
			assert.Equal(t, decision.Allowed, decision.Reason == "")
		})
	}
}

func TestAShellRuleDoesNotHideANetworkHold(t *testing.T) {
	context := policy.Context{Profile: profile(policy.DefaultProfile)}
	assert.False(t, policy.HeldByCircumstance(shell("sudo ls"), context))
	context.Network = policy.Untrusted
	assert.True(t, policy.HeldByCircumstance(shell("sudo ls"), context))
}

func TestUnusableHoursAreRefused(t *testing.T) {
	for _, text := range []string{"9-25", "nine to five", `{"start":9}`, `{"start":9,"end":17,"timeZone":"Mars/Base"}`, `{"start":9,"end":17,"days":[7]}`} {
		assert.Error(t, new(policy.Windows).UnmarshalText([]byte(text)), text)
	}
}

package rig

import (
	"strings"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/protocol"
)

func (c Caller) SaveAction(label, kind string, payload Object) string {
	return c.Post("/v1/actions", Object{"label": label, "type": kind, "payload": payload}).Is(201).Text("action.id")
}

func (c Caller) SavePrompt(text string) string {
	return c.SaveAction(text, "prompt", Object{"text": text})
}

func (c Caller) SaveShell(line string) string {
	return c.SaveAction(line, "shell", Object{"command": line})
}

func (c Caller) Run(actionID string, body Object) Reply {
	return c.Post("/v1/device/actions/"+actionID+"/run", body)
}

func MacroStep(actionID string) Object { return Object{"actionId": actionID} }

func (c Caller) SaveMacro(steps ...Object) string {
	return c.Post("/v1/actions", Object{"label": "Ship", "type": "macro", "steps": steps}).Is(201).Text("action.id")
}

func (c Caller) LayOut(d Caller, items ...Object) Reply {
	return c.Put("/v1/devices/"+d.ID+"/controls", Object{"controls": append([]Object{}, items...)})
}

// AddControls is apart, since few of the household's tests need it.
func (h Household) AddControls() {
	h.IDs["{actionId}"] = h.Owner.SaveMacro(MacroStep(h.Owner.SaveShell("sudo true")))
	h.Owner.LayOut(h.Device, MacroStep(h.IDs["{actionId}"])).Is(200)
	h.IDs["{runId}"] = h.Device.Post("/v1/device/actions/"+h.IDs["{actionId}"]+"/run", nil).Is(200).Text("macro.runId")
	h.IDs["{macroId}"] = h.Owner.Post("/v1/macros", Object{"label": "Reboot", "intent": Shell("sudo reboot")}).Is(201).Text("macro.id")
	h.IDs["{profileId}"] = h.Owner.Post("/v1/device-profiles", Object{"id": "profile-of-" + h.Device.ID, "capabilities": []string{}}).Is(201).Text("profile.id")
}

func (c Caller) AwaitRun(id, want string) (got Reply) {
	c.T.Helper()
	Until(c.T, "the run is "+want, func() bool {
		got = c.Get("/v1/macro-runs/" + id).Is(200)
		status := got.Text("run.status")
		require.True(c.T, status == want || status == "queued" || status == "dispatched", "want %s: %.3000s", want, got.Body)
		return status == want
	})
	return got
}

// Asked is the main thread's prompts, with a shell command standing for the prompt around it.
func (l *Laptop) Asked() (texts []string) {
	for _, text := range l.Prompts() {
		text, _, _ = protocol.CutFollowUpRequest(text)
		_, command, _ := strings.Cut(strings.TrimSuffix(text, "\n```"), "```sh\n")
		texts = append(texts, map[bool]string{true: text, false: command}[command == ""])
	}
	return texts
}

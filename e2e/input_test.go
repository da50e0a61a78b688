package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
)

func TestAnIDInAPathIsDecodedOnce(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		for _, id := range []string{"thread:turn%3A1", "a%2Fb", "100%", "what?#", "two words", "é+"} {
			l.T3.AddThread(id, id, "approval-required")
			rig.Until(t, "the thread is there", func() bool { return strings.Contains(strings.Join(l.Titles(), "\n"), id) })
			assert.Equal(t, id, l.Owner.Get("/v1/t3/environments/"+l.ID+"/threads/"+url.PathEscape(id)).Is(200).Text("thread.id"))
		}
	})
}

// mistyped returns, by the path of each documented field, a body in which only that field has the wrong type.
func mistyped(registry huma.Registry, schema *huma.Schema) map[string]any {
	if schema.Ref != "" {
		schema = registry.SchemaFromRef(schema.Ref)
	}
	bodies := map[string]any{}
	for name, field := range schema.Properties {
		switch {
		case field.Type == huma.TypeString:
			bodies[name] = object{name: object{"id": "x"}}
		case field.Type == huma.TypeBoolean || field.Type == huma.TypeInteger || field.Type == huma.TypeNumber:
			bodies[name] = object{name: "yes"}
		case field.Type != "" || field.Ref != "":
			bodies[name] = object{name: 5}
		}
		for path, inner := range mistyped(registry, field) {
			bodies[name+"."+path] = object{name: inner}
		}
	}
	if schema.Items != nil {
		for path, inner := range mistyped(registry, schema.Items) {
			bodies[path] = []any{inner}
		}
	}
	return bodies
}

func TestEveryFieldOfTheWrongTypeIsRefusedByName(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, "USER_WRITE_RATE_LIMIT=0", "DEVICE_WRITE_RATE_LIMIT=0")
		h := w.AddHousehold("first")
		callers := map[httpapi.Caller]rig.Caller{httpapi.Owner: h.Owner, httpapi.Device: h.Device}
		router, registry := rig.DocumentedRoutes()
		checked := 0
		for _, function := range catalog.HTTP() {
			for _, route := range function.Routes {
				method, path, _ := strings.Cut(rig.PathParameter.ReplaceAllString(route.Pattern, "x"), " ")
				op, _ := router.Find(rig.Must(http.NewRequest(method, path, nil)))
				by, known := callers[route.Caller]
				if !known || op.RequestBody == nil || op.RequestBody.Content["application/json"] == nil {
					continue
				}
				for field, body := range mistyped(registry, op.RequestBody.Content["application/json"].Schema) {
					got := by.Do(method, path, body)
					assert.Regexp(t, "^400 "+field+" must be ", fmt.Sprint(got.Status, " ", got.Text("error.message")), "%s: %s", route.Pattern, got.Body)
					checked++
				}
			}
		}
		assert.Greater(t, checked, 200)
	})
}

func TestALaunchRefusesWhatItWouldIgnore(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		for field, body := range map[string]object{
			"branch":                 {"branch": "fix"},
			"worktreePath":           {"worktreePath": "/tmp/fix"},
			"modelSelection.options": {"modelSelection": object{"instanceId": "codex", "model": "any", "options": object{"effort": "high"}}},
		} {
			assert.Regexp(t, "^"+field+" ", l.Launch(l.Owner, body).Is(400).Text("error.message"))
			assert.Regexp(t, "^"+field+" ", l.Owner.Post("/v1/schedules", rig.ScheduleBody(l.ID, body)).Is(400).Text("error.message"))
		}
		assert.Contains(t, l.Desk.Post("/v1/device/threads", object{"branch": "fix"}).Is(400).Text("error.message"), "branch")
		assert.Empty(t, l.Owner.Get("/v1/commands").Is(200).Texts("commands"))
		l.Launch(l.Owner, object{"branch": nil, "worktreePath": ""}).Is(202)
	})
}

func TestAnEditToBlankTextIsRefused(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.PrivateURLs)
		h := w.AddHousehold("first")
		h.AddTheRest()
		for path, fields := range map[string][]string{
			"/v1/schedules/" + h.IDs["{scheduleId}"]:              {"prompt", "label", "environmentId", "projectId", "cron", "at"},
			"/v1/connections/" + h.IDs["{connectionId}"]:          {"name"},
			"/v1/gateway-profiles/" + h.IDs["{gatewayProfileId}"]: {"label", "url"},
			"/v1/actions/" + h.IDs["{actionId}"]:                  {"label"},
			"/v1/t3/environments/" + h.IDs["{environmentId}"]:     {"label"},
		} {
			for _, field := range fields {
				got := h.Owner.Put(path, object{field: " \n"})
				assert.Equal(t, 400, got.Status, "%s of %s", field, path)
				assert.Contains(t, got.Text("error.message"), field)
			}
		}
	})
}

func TestSendLosesNoStandardInput(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	_, owner := m.startDemo()
	assert.Equal(t, "ECHO explain this\n\n  at main.go:7\n\nbriefly\n",
		m.startWithInput("  at main.go:7\r\n", "send", "--thread", sim.MainThread, "ECHO explain", "this", "-", "briefly").Exits(0).Stdout.String())
	assert.Contains(t, m.start("send", "explain", "-").Exits(2).All(), "standard input is empty")
	m.startWithInput("log", "send", "-", "and", "-").Exits(2)

	// The shell has written all of the input before agentctl starts, and cat shows that a refusal took none of it.
	const refuses = `{ "$0" send explain; echo "exit $?"; cat; }`
	for _, script := range []string{
		`echo log > "$HOME/log"; ` + refuses + ` < "$HOME/log"`,
		`printf 'first\nlog\n' | { read -r first; ` + refuses + `; }`,
	} {
		shell := exec.Command("/bin/sh", "-c", script, m.binary)
		shell.Env = append(m.environ, "PATH=/usr/bin:/bin")
		assert.Regexp(t, `(?s)add - .*exit 2\nlog\n$`, string(rig.Must(shell.CombinedOutput())))
	}
	assert.Len(t, owner.Get("/v1/commands").Texts("commands"), 1)

	// A program that starts agentctl often leaves it a pipe that it neither writes to nor closes.
	idle := exec.Command(m.binary, "send", "ECHO alone")
	idle.Env = m.environ
	defer rig.Must(idle.StdinPipe()).Close()
	assert.Equal(t, "ECHO alone\n", string(rig.Must(idle.Output())))
}

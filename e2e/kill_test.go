package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

func TestKillsDuringAStreamOfPrompts(t *testing.T) {
	t.Parallel()
	for seed, test := range []struct {
		victim  string
		version int
	}{{"gateway", 2}, {"connector", 2}, {"connector", 1}, {"T3", 2}, {"T3", 1}} {
		t.Run(fmt.Sprint(test.victim, " on protocol ", test.version), func(t *testing.T) { killDuringPrompts(t, test.victim, test.version, uint64(seed)) })
	}
}

func killDuringPrompts(t *testing.T, victim string, version int, seed uint64) {
	prompts, kills := 200, 12
	if platformtest.OnAWS() {
		prompts, kills = 15, 3 // moto copies the whole table for each transaction
	}
	m := newMachine(t)
	m.installT3Command()
	front := rig.NewProxy(t, "") // an address that outlives each gateway
	start := map[string]func(args ...string) *processtest.Process{
		"T3": func(...string) *processtest.Process {
			p, _ := m.startT3(version)
			return p
		},
		"gateway": func(...string) *processtest.Process {
			p, address := m.startGateway("serve")
			front.SetTarget(address)
			return p
		},
		"connector": func(args ...string) *processtest.Process { return m.start(append([]string{"connect"}, args...)...) },
	}
	running := map[string]*processtest.Process{"T3": start["T3"](), "gateway": start["gateway"]()}
	owner := rig.Caller{T: t, URL: front.URL}.SignUp("first")
	running["connector"] = start["connector"]("--server", front.URL, "--code", owner.ConnectCode(""))
	desk := owner.AddDevice("agent-controller", running["connector"].Prints(`as environment (\S+)\n`), sim.MainThread)

	dice := rand.New(rand.NewPCG(seed, 0))
	killAt := dice.Perm(prompts)[:kills]
	var texts, ids []string
	for i := range prompts {
		texts = append(texts, fmt.Sprint("ECHO prompt ", i))
		accepted := make(chan string, 1)
		go func() { accepted <- sendUntilAccepted(desk, rig.IntentRequest(rig.Prompt(texts[i]), rig.Patiently)) }()
		if slices.Contains(killAt, i) {
			// A prompt's whole journey takes a few of these steps.
			<-time.After(time.Duration(dice.Float64() * float64(2*rig.PollPause())))
			if victim == "gateway" {
				front.SetTarget("")
			}
			running[victim].Kill()
			running[victim] = start[victim]()
		}
		ids = append(ids, <-accepted)
		require.NotEmpty(t, ids[i])
		// Each kill should meet a working system, not the recovery from the last one.
		if slices.Contains(killAt, i+1) {
			rig.Until(t, "it has caught up", func() bool { return owner.Status(ids[i]) != "queued" })
		}
	}

	var listed rig.Reply
	rig.Until(t, "every command has ended", func() bool {
		listed = owner.Get("/v1/commands?limit=1000").Is(200)
		return !listed.Get(`commands.#(status=="queued")`).Exists() && !listed.Get(`commands.#(status=="dispatched")`).Exists()
	})
	turns := rig.ReadTurns(t, m.t3Home, sim.MainThread)
	require.Equal(t, texts, rig.PromptsOf(turns), "each ran once, in order")
	require.Equal(t, ids, listed.Texts("commands.#.id"))
	for i, c := range listed.Get("commands").Array() {
		if victim == "T3" && turns[i].Status != "completed" {
			assert.Equal(t, "cancelled", c.Get("status").String(), "its turn died with T3")
			continue
		}
		assert.Equal(t, "completed", c.Get("status").String(), c.Raw)
		assert.Equal(t, texts[i], c.Get("result.response").String())
	}
}

// sendUntilAccepted retries as a client should: with the same clientRequestId.
func sendUntilAccepted(desk rig.Caller, body object) (commandID string) {
	ticker := time.NewTicker(rig.PollPause())
	defer ticker.Stop()
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); <-ticker.C {
		if got, err := desk.Try(http.MethodPost, "/v1/device/intents", body); err == nil && got.Status < http.StatusInternalServerError {
			return got.Text("command.id")
		}
	}
	return ""
}

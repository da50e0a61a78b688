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
	front := newProxy(t, "") // an address that outlives each gateway
	start := map[string]func(args ...string) *processtest.Process{
		"T3": func(...string) *processtest.Process {
			p, _ := m.startT3(version)
			return p
		},
		"gateway": func(...string) *processtest.Process {
			p, address := m.startGateway("serve")
			front.setTarget(address)
			return p
		},
		"connector": func(args ...string) *processtest.Process { return m.start(append([]string{"connect"}, args...)...) },
	}
	running := map[string]*processtest.Process{"T3": start["T3"](), "gateway": start["gateway"]()}
	owner := caller{t: t, url: front.url}.signUp("first")
	running["connector"] = start["connector"]("--server", front.url, "--code", owner.connectCode(""))
	desk := owner.addDevice("agent-controller", running["connector"].Prints(`as environment (\S+)\n`), sim.MainThread)

	dice := rand.New(rand.NewPCG(seed, 0))
	killAt := dice.Perm(prompts)[:kills]
	var texts, ids []string
	for i := range prompts {
		texts = append(texts, fmt.Sprint("ECHO prompt ", i))
		accepted := make(chan string, 1)
		go func() { accepted <- sendUntilAccepted(desk, request(prompt(texts[i]), patiently)) }()
		if slices.Contains(killAt, i) {
			// A prompt's whole journey takes a few of these steps.
			<-time.After(time.Duration(dice.Float64() * float64(2*pollPause())))
			if victim == "gateway" {
				front.setTarget("")
			}
			running[victim].Kill()
			running[victim] = start[victim]()
		}
		ids = append(ids, <-accepted)
		require.NotEmpty(t, ids[i])
		// Each kill should meet a working system, not the recovery from the last one.
		if slices.Contains(killAt, i+1) {
			until(t, "it has caught up", func() bool { return owner.status(ids[i]) != "queued" })
		}
	}

	var listed reply
	until(t, "every command has ended", func() bool {
		listed = owner.get("/v1/commands?limit=1000").is(200)
		return !listed.get(`commands.#(status=="queued")`).Exists() && !listed.get(`commands.#(status=="dispatched")`).Exists()
	})
	turns := readTurns(t, m.t3Home, sim.MainThread)
	require.Equal(t, texts, promptsOf(turns), "each ran once, in order")
	require.Equal(t, ids, listed.texts("commands.#.id"))
	for i, c := range listed.get("commands").Array() {
		if victim == "T3" && turns[i].Status != "completed" {
			assert.Equal(t, "cancelled", c.Get("status").String(), "its turn died with T3")
			continue
		}
		assert.Equal(t, "completed", c.Get("status").String(), c.Raw)
		assert.Equal(t, texts[i], c.Get("result.response").String())
	}
}

// sendUntilAccepted retries as a client should: with the same clientRequestId.
func sendUntilAccepted(desk caller, body object) (commandID string) {
	ticker := time.NewTicker(pollPause())
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); <-ticker.C {
		if got, err := desk.try(http.MethodPost, "/v1/device/intents", body); err == nil && got.status < http.StatusInternalServerError {
			return got.text("command.id")
		}
	}
	return ""
}

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

// runJob returns the id of the job's process.
func (l *laptop) runJob(threadID, name string) string {
	l.approveJob(l.agent(threadID).startJob("echo $$ > " + name + "; " + untilReleased))
	return l.noted(name)
}

func TestPuttingAWorkingThreadAwayEndsItsTurns(t *testing.T) {
	for method, route := range map[string]string{http.MethodPost: "/archive", http.MethodDelete: ""} {
		t.Run(method, func(t *testing.T) {
			onBothProtocols(t, func(t *testing.T, version int) {
				l := newWorld(t).addLaptop(version)
				l.t3.Type(sim.MainThread, "SLOW")
				if version == 2 {
					l.t3.Type(sim.MainThread, "SLOW, and queued")
				}
				until(t, "it works", func() bool {
					return l.owner.get(l.threadPath(sim.MainThread)).text("thread.latestTurn.turnId") != ""
				})
				order := l.owner.do(method, l.threadPath(sim.MainThread)+route, nil).is(202)
				l.owner.awaitStatus(order.text("command.id"), "completed")
				turns := l.turns(sim.MainThread)
				assert.Len(t, turns, version)
				for _, turn := range turns {
					assert.NotEmpty(t, turn.CompletedAt, turn.Text)
				}
			})
		})
	}
}

func TestArchivingAThreadStopsItsJobsAndNoOthers(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	doomed := l.runJob(sim.MainThread, "doomed")
	spared := l.runJob(sim.FullAccessThread, "spared")
	jobs := func() []string {
		return l.owner.get(l.path() + "/dependencies").is(200).texts("dependencies.jobs.#.threadId")
	}
	assert.Equal(t, []string{sim.MainThread, sim.FullAccessThread}, jobs())

	l.owner.post(l.threadPath(sim.MainThread)+"/archive", nil).is(202)
	until(t, "its job has ended", func() bool { return len(jobs()) == 1 })
	assert.False(t, alive(doomed))
	assert.True(t, alive(spared))
}

func TestRemovingAMachineOrItsAccountStopsItsJobs(t *testing.T) {
	embeddedOnly(t)
	archive := func(l *laptop) { l.owner.post(l.path()+"/archive", nil).is(200) }
	for name, remove := range map[string]func(*laptop){
		"archived": archive,
		"archived while its connector is away": func(l *laptop) {
			l.switchOff()
			archive(l)
			l.startConnector()
		},
		"revoked": func(l *laptop) {
			l.owner.do(http.MethodDelete, "/v1/connectors/"+l.saved().ConnectorID, nil).is(200)
		},
		"account deleted": func(l *laptop) {
			accountID := l.owner.get("/v1/session").text("user.id")
			l.owner.post("/v1/account/deletion", object{"accountId": accountID}).is(202)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).addLaptop(2)
			job := l.runJob(sim.MainThread, "job")
			assert.True(t, alive(job))
			remove(l)
			until(t, "the job has stopped", func() bool { return !alive(job) })
			until(t, "its supervisor has noted that", func() bool {
				states := must(filepath.Glob(filepath.Join(string(l.options.Folder), "agent-jobs", "*", "state.json")))
				return len(states) == 1 && strings.Contains(string(must(os.ReadFile(states[0]))), `"cancelled"`)
			})
		})
	}
}

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

// runJob returns the id of the job's process.
func runJob(l *rig.Laptop, threadID, name string) string {
	approveJob(l, l.Agent(threadID).StartJob("echo $$ > "+name+"; "+rig.UntilReleased))
	return noted(l, name)
}

func TestPuttingAWorkingThreadAwayEndsItsTurns(t *testing.T) {
	for method, route := range map[string]string{http.MethodPost: "/archive", http.MethodDelete: ""} {
		t.Run(method, func(t *testing.T) {
			rig.OnBothProtocols(t, func(t *testing.T, version int) {
				l := rig.NewWorld(t).AddLaptop(version)
				l.T3.Type(sim.MainThread, "SLOW")
				if version == 2 {
					l.T3.Type(sim.MainThread, "SLOW, and queued")
				}
				rig.Until(t, "it works", func() bool {
					return l.Owner.Get(l.ThreadPath(sim.MainThread)).Text("thread.latestTurn.turnId") != ""
				})
				order := l.Owner.Do(method, l.ThreadPath(sim.MainThread)+route, nil).Is(202)
				l.Owner.AwaitStatus(order.Text("command.id"), "completed")
				turns := l.Turns(sim.MainThread)
				assert.Len(t, turns, version)
				for _, turn := range turns {
					assert.NotEmpty(t, turn.CompletedAt, turn.Text)
				}
			})
		})
	}
}

func TestArchivingAThreadStopsItsJobsAndNoOthers(t *testing.T) {
	rig.EmbeddedOnly(t)
	l := rig.NewWorld(t).AddLaptop(2)
	doomed := runJob(l, sim.MainThread, "doomed")
	spared := runJob(l, sim.FullAccessThread, "spared")
	jobs := func() []string {
		return l.Owner.Get(l.Path() + "/dependencies").Is(200).Texts("dependencies.jobs.#.threadId")
	}
	assert.Equal(t, []string{sim.MainThread, sim.FullAccessThread}, jobs())

	l.Owner.Post(l.ThreadPath(sim.MainThread)+"/archive", nil).Is(202)
	rig.Until(t, "its job has ended", func() bool { return len(jobs()) == 1 })
	assert.False(t, alive(doomed))
	assert.True(t, alive(spared))
}

func TestRemovingAMachineOrItsAccountStopsItsJobs(t *testing.T) {
	rig.EmbeddedOnly(t)
	archive := func(l *rig.Laptop) { l.Owner.Post(l.Path()+"/archive", nil).Is(200) }
	for name, remove := range map[string]func(*rig.Laptop){
		"archived": archive,
		"archived while its connector is away": func(l *rig.Laptop) {
			l.SwitchOff()
			archive(l)
			l.StartConnector()
		},
		"revoked": func(l *rig.Laptop) {
			l.Owner.Do(http.MethodDelete, "/v1/connectors/"+l.Saved().ConnectorID, nil).Is(200)
		},
		"account deleted": func(l *rig.Laptop) {
			accountID := l.Owner.Get("/v1/session").Text("user.id")
			l.Owner.Post("/v1/account/deletion", object{"accountId": accountID}).Is(202)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := rig.NewWorld(t).AddLaptop(2)
			job := runJob(l, sim.MainThread, "job")
			assert.True(t, alive(job))
			remove(l)
			rig.Until(t, "the job has stopped", func() bool { return !alive(job) })
			rig.Until(t, "its supervisor has noted that", func() bool {
				states := rig.Must(filepath.Glob(filepath.Join(string(l.Options.Folder), "agent-jobs", "*", "state.json")))
				return len(states) == 1 && strings.Contains(string(rig.Must(os.ReadFile(states[0]))), `"cancelled"`)
			})
		})
	}
}

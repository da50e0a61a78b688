package rig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/protocol"
)

const simulatedProject = "project-simulated"

// Schedule is one schedule on a laptop.
type Schedule struct {
	*Laptop
	Path string
}

func ScheduleBody(environmentID string, fields Object) Object {
	body := Object{
		"label":         "Nightly",
		"environmentId": environmentID,
		"projectId":     simulatedProject,
		"cron":          "0 * * * *",
		"timeZone":      "UTC",
		"prompt":        "Run the tests",
	}
	maps.Copy(body, fields)
	return body
}

func (l *Laptop) AddSchedule(fields Object) Schedule {
	return Schedule{l, "/v1/schedules/" + l.Owner.Post("/v1/schedules", ScheduleBody(l.ID, fields)).Is(201).Text("schedule.id")}
}

func (h Household) addSchedule() {
	h.ShowThread(protocol.Record{Kind: protocol.KindProject, Key: protocol.Key(simulatedProject), Project: &protocol.Project{
		ID: simulatedProject, DefaultModelSelection: []byte(`{"instanceId":"codex","model":"any"}`),
	}})
	path := "/v1/schedules/" + h.Owner.Post("/v1/schedules", ScheduleBody(h.IDs["{environmentId}"], Object{"enabled": false})).Is(201).Text("schedule.id")
	h.Owner.With("Prefer", "respond-async").Post(path+"/run", Object{"confirmed": true})
	h.IDs["{scheduleId}"] = strings.TrimPrefix(path, "/v1/schedules/")
	h.IDs["{scheduleRunId}"] = h.Owner.Get(path + "/runs").Is(200).Text("runs.0.id")
}

func (s Schedule) Field(name string) string {
	return s.Owner.Get(s.Path).Is(200).Text("schedule." + name)
}

func (s Schedule) Runs() Reply     { return s.Owner.Get(s.Path + "/runs?limit=1000").Is(200) }
func (s Schedule) Next() time.Time { return Must(time.Parse(time.RFC3339, s.Field("nextRunAt"))) }

func (s Schedule) AwaitRuns(want ...string) {
	s.T.Helper()
	Until(s.T, fmt.Sprint("the runs are ", want), func() bool {
		got := s.Runs().Texts("runs.#.status")
		require.LessOrEqual(s.T, len(got), len(want), "%v", got)
		for i, status := range got {
			require.True(s.T, status == want[i] || status == "queued" || status == "dispatched", s.Runs().Body)
		}
		return slices.Equal(got, want)
	})
}

// BeAwakeAt has the laptop connected at a time, and then runs three ticks at once. It is off for the clock's jump, which would cut its links.
func (l *Laptop) BeAwakeAt(when time.Time) {
	l.SwitchOff()
	l.Clock.Advance(max(l.Clock.Until(when)-time.Second, 0))
	l.StartConnector()
	l.AwaitLive()
	l.Clock.Advance(max(l.Clock.Until(when), 0))
	l.TickThrice()
}

func (w *World) TickThrice() {
	Together(3, func(int) Reply {
		assert.NoError(w.T, w.Gateway.Health.Tick(w.T.Context()))
		return Reply{}
	})
}

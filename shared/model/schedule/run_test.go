package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/wire"
)

func TestWhatBecomesOfAnOccurrence(t *testing.T) {
	now := wire.At(time.Unix(1e9, 0))
	hourly := func(after wire.Time) wire.Time { return after.Plus(time.Hour) }
	ready := Machine{Ready: true}
	dueSince := func(d time.Duration) Fields { return Fields{NextRunAt: now.Plus(-d)} }
	owed := Fields{NextRunAt: now.Plus(time.Hour), CatchUpFor: now.Plus(-time.Hour)}
	for name, test := range map[string]struct {
		stored Fields
		laptop Machine
		want   []string
	}{
		"not yet":                      {dueSince(-time.Millisecond), ready, nil},
		"due":                          {dueSince(0), ready, []string{"sent by schedule"}},
		"five minutes late":            {dueSince(5 * time.Minute), ready, []string{"sent by schedule"}},
		"later still":                  {dueSince(5*time.Minute + time.Millisecond), ready, []string{"missed gateway_stopped"}},
		"a missed one is stored first": {dueSince(time.Hour), ready, []string{"missed gateway_stopped"}},
		"the laptop is away":           {dueSince(0), Machine{Away: true}, []string{"missed connector_offline"}},
		"the last run goes on":         {Fields{NextRunAt: now, ActiveRunID: "run"}, ready, []string{"skipped run_in_progress"}},
		"its job goes on":              {dueSince(0), Machine{Ready: true, Working: true}, []string{"skipped run_in_progress"}},
		"a catch-up":                   {owed, ready, []string{"sent by catch_up"}},
		"a catch-up waits for T3":      {owed, Machine{}, nil},
	} {
		s := Schedule{Fields: test.stored}
		unsent, send := s.Advance(hourly, test.laptop, now)
		var got []string
		for _, run := range unsent {
			got = append(got, string(run.Status)+" "+run.Result.Code)
		}
		if send != nil {
			got = append(got, "sent by "+send.Trigger)
		}
		assert.Equal(t, test.want, got, name)
	}
}

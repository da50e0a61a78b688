package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/wire"
)

func TestACronLineGivesItsNextTwoTimes(t *testing.T) {
	for _, test := range []struct{ cron, zone, from, first, second string }{
		{" 0  9 * * Monday , Friday", "UTC", "2030-01-01 00:00", "2030-01-04 09:00", "2030-01-07 09:00"},
		{"*/60 * * * *", "UTC", "2030-01-01 00:00", "2030-01-01 01:00", "2030-01-01 02:00"},
		{"0 0 29 2 *", "UTC", "2095-01-01 00:00", "2096-02-29 00:00", "2104-02-29 00:00"},
		// The clocks go back, and show 02:30 twice.
		{"30 2 * * *", "Europe/Berlin", "2030-10-26 12:00", "2030-10-27 00:30", "2030-10-28 01:30"},
	} {
		utc := func(text string) wire.Time {
			at, err := ReadTime("at", wire.String(text), "UTC")
			require.NoError(t, err)
			return at
		}
		timing, err := TimingInput{Cron: new(wire.String(test.cron)), TimeZone: wire.String(test.zone)}.Over(Timing{}, utc(test.from))
		require.NoError(t, err)
		next, err := timing.Calendar()
		require.NoError(t, err)
		assert.Equal(t, []wire.Time{utc(test.first), utc(test.second)}, next.After(utc(test.from), 2), test.cron)
	}
}

func TestABadCronLineNamesItsFault(t *testing.T) {
	for line, want := range map[wire.String]string{
		"* * * *": "five fields", "@every 1s": "five fields", "*-5 * * * *": "range", "61 * * * *": "cannot be read", "0 0 30 2 *": "never comes",
	} {
		_, err := TimingInput{Cron: &line, TimeZone: "UTC"}.Over(Timing{}, wire.At(time.Unix(1e9, 0)))
		assert.ErrorContains(t, err, want, line)
	}
}

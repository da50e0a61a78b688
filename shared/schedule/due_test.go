package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/wire"
)

func TestACheckNeverDelaysAnOccurrence(t *testing.T) {
	var s Schedule
	assert.Zero(t, s.Due())
	s.CheckAt = wire.At(time.Unix(1e9, 0))
	assert.Equal(t, s.CheckAt.Time, s.Due().At)
	s.NextRunAt = s.CheckAt.Plus(time.Minute)
	assert.Equal(t, s.CheckAt.Time, s.Due().At)
	s.NextRunAt = s.CheckAt.Plus(-time.Minute)
	assert.Equal(t, s.NextRunAt.Time, s.Due().At)
}

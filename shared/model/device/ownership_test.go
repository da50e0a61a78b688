package device

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/wire"
)

func TestWhoCanClaimAUnit(t *testing.T) {
	now := wire.At(time.Unix(1e9, 0))
	const month = 30 * 24 * time.Hour
	claimedBy := func(owner string) func(*Device, *ClaimCode) {
		return func(d *Device, code *ClaimCode) {
			_, err := d.Claim(*code, owner, "", now)
			require.NoError(t, err)
		}
	}
	secondHand := func(d *Device, code *ClaimCode) {
		*d = d.Release("", now)
		*code, _ = d.NewClaimCode(now)
	}
	nothing := func(*Device, *ClaimCode) {}
	for name, test := range map[string]struct {
		before   func(*Device, *ClaimCode)
		after    time.Duration
		repeated bool
		err      error
	}{
		"in time":               {nothing, month - time.Second, false, nil},
		"too late":              {nothing, month, false, ErrBadClaimCode},
		"its winner again":      {claimedBy("first"), month, true, nil},
		"after another":         {claimedBy("second"), 0, false, ErrBadClaimCode},
		"a replaced code":       {func(d *Device, _ *ClaimCode) { d.NewClaimCode(now) }, 0, false, ErrBadClaimCode},
		"a revoked unit":        {func(d *Device, _ *ClaimCode) { d.RevokedAt = now }, 0, false, ErrBadClaimCode},
		"second hand, in time":  {secondHand, 14 * time.Minute, false, nil},
		"second hand, too late": {secondHand, 15 * time.Minute, false, ErrBadClaimCode},
	} {
		unit, _ := Manufacture("Desk", "read-only", "desk", now)
		code, _ := unit.NewClaimCode(now)
		test.before(&unit, &code)
		repeated, err := unit.Claim(code, "first", "", now.Plus(test.after))
		assert.Equal(t, []any{test.repeated, test.err, test.err == nil}, []any{repeated, err, unit.UserID == "first"}, name)
	}
}

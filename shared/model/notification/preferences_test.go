package notification

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/wire"
)

func TestWhyAnEventIsNotPushed(t *testing.T) {
	finished, blocked := Event{Kind: TurnCompleted, CommandID: "command"}, Event{Kind: ApprovalRequired}
	nights := Preferences{Level: Balanced, QuietHours: &QuietHours{Start: "22:00", End: "07:00", TimeZone: "Asia/Tokyo"}}
	silentNights := Preferences{Level: Balanced, QuietHours: &QuietHours{Start: "22:00", End: "07:00", TimeZone: "Asia/Tokyo", SilenceBlockers: true}}
	for name, test := range map[string]struct {
		preferences Preferences
		event       Event
		hourInTokyo int
		want        Reason
	}{
		"a blocker at the lowest level": {Preferences{Level: Quiet}, blocked, 12, ""},
		"a reply at the lowest level":   {Preferences{Level: Quiet}, finished, 12, BelowLevel},
		"a turn typed at the machine":   {Preferences{Level: Balanced}, Event{Kind: TurnCompleted}, 12, BelowLevel},
		"muted":                         {Preferences{Level: Active, Muted: true}, blocked, 12, Muted},
		"a test, though muted":          {Preferences{Muted: true}, Event{Kind: Test}, 12, ""},
		"as the night begins":           {nights, finished, 22, InQuietHours},
		"after midnight":                {nights, finished, 3, InQuietHours},
		"as the night ends":             {nights, finished, 7, ""},
		"a blocker at night":            {nights, blocked, 3, ""},
		"a blocker on a silent night":   {silentNights, blocked, 3, InQuietHours},
	} {
		now := wire.At(time.Date(2030, 1, 1, test.hourInTokyo-9, 0, 0, 0, time.UTC))
		assert.Equal(t, test.want, test.preferences.Objection(test.event, now), name)
	}
}

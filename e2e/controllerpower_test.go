package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// atEveryMoment plays a scene with the power cut at its first moment, then its second, and so on until
// one is played out. The moments are before and after each write to storage.
func atEveryMoment(t *testing.T, atLeast int, scene func(moment int, cutPower []string) (playedOut bool)) {
	moment := 1
	for !scene(moment, []string{"--cut-power", strconv.Itoa(moment)}) {
		require.False(t, t.Failed(), "at moment %d", moment)
		moment++
	}
	assert.GreaterOrEqual(t, moment-1, atLeast, "power cuts")
}

func TestAPowerCutDuringASendRepeatsNoPrompt(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(paperBoard)
	var want []string
	atEveryMoment(t, 4, func(moment int, cutPower []string) bool {
		text := fmt.Sprint("ECHO number ", moment)
		c.configure(object{"defaultPrompt": text})
		c.switchOn(cutPower...)
		playedOut := c.survives("expect "+homeTitle, "choose Actions", "choose Carry on", "choose Send", "expect Completed "+text)
		c.switchOn()
		// At the first moment the press has not been stored, and the screen has said nothing of it.
		if moment > 1 {
			want = append(want, text)
			c.does("expect Completed " + text)
		}
		c.does("sleep 30")
		assert.Empty(t, c.stored("journal"))
		assert.Equal(t, want, r.prompts())
		assert.Len(t, r.owner.Get("/v1/commands").Texts("commands"), len(want))
		return playedOut
	})
}

func TestAPowerCutDuringARotationLocksNobodyOut(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(paperBoard)
	atEveryMoment(t, 6, func(_ int, cutPower []string) bool {
		old := c.asItself()
		rotated := func() bool {
			return c.stored("dev_secret") != old.Headers["x-device-secret"] && c.stored("rotation") == ""
		}
		c.switchOn(cutPower...)
		r.owner.Post(c.path("/rotate-secret"), nil).Is(200)
		playedOut := c.survivesUntil("it has rotated", rotated) && c.survives("sleep 1")
		c.switchOn()
		c.runsUntil("it has rotated", rotated)
		c.does("expect " + homeTitle)
		old.Get("/v1/device/config").Is(401)
		return playedOut
	})
}

func TestAPowerCutDuringATransferLeavesAUnitThatCanBeClaimed(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(paperBoard)
	atEveryMoment(t, 10, func(_ int, cutPower []string) bool {
		c.switchOn(cutPower...)
		r.owner.Post(c.path("/transfer-reset"), nil).Is(200)
		playedOut := c.survives("expect Scan this")
		c.switchOn()
		if c.does("expect Claim me", "sleep 2"); c.stored("claim_code") == "" || !c.shows("Scan this") {
			c.does("expect Use the code", "choose New code", "expect Scan this")
		}
		assert.NotContains(t, c.screen(), homeTitle)
		r.owner.ClaimUnit(c.stored("claim_code")).Is(200)
		c.does("expect Choose a thread")
		return playedOut
	})
}

func TestAPowerCutDuringAnUpdateBricksNothing(t *testing.T) {
	r := newWorkbench(t)
	r.publish(paperBoard, "2.0.0", nextImage(t))
	rollbacks, resumed := 0, 0
	atEveryMoment(t, 20, func(_ int, cutPower []string) bool {
		c := r.addController(paperBoard)
		defer func() { c.process.Kill() }()
		ended := func() bool { return c.stored("ota_trial") == "" && c.updateEnded() }
		c.switchOn(cutPower...)
		c.setPolicy(object{"updateMode": "automatic"})
		playedOut := c.survivesUntil("the update has ended", ended) && c.survives("sleep 1")
		r.heard()
		c.switchOn()
		c.runsUntil("the update has ended", ended)
		if pieces := r.piecesHeard(); slices.Equal(pieces, []string{"131072"}) {
			resumed++
		}
		// An image that loses power before it is confirmed cannot be told from one that crashed.
		if c.rolledBack() {
			rollbacks++
			c.does("expect " + homeTitle)
			c.setPolicy(object{"retry": true})
			c.runsUntil("the retry is verified", func() bool { return c.updateReport() == "verified" })
		}
		c.switchOn()
		c.does("expect "+homeTitle, "choose Menu", "choose This controller", "expect Version 2.0.0")
		assert.Equal(t, "verified", c.updateReport())
		return playedOut
	})
	assert.Equal(t, 2, rollbacks, "only the moments of the trial")
	assert.Positive(t, resumed, "a download goes on from its last whole piece")
}

package health_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/core"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
)

func alerts(c rig.Caller) []string {
	return c.Get("/v1/observability/alerts").Is(200).Texts("alerts.#.[severity,id].@flatten|@flatten")
}

func TestTheSummaryAlertsAndReadinessFollowAnAccount(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "ALERT_MIN_COMMANDS=2")
		assert.Empty(t, alerts(w.Owner))
		assert.Len(t, w.Owner.Get("/v1/observability/beta-readiness").Is(200).Texts("unmeasured"), 7)

		l, owner := w.AddLaptop(2), w.Owner
		l.Desk.Post("/v1/device/heartbeat", object{"firmwareVersion": "1.2.0", "batteryPercent": 12}).Is(200)
		owner.Post("/v1/devices/"+owner.AddDevice("read-only", "", "").ID+"/revoke", nil).Is(200)
		owner.AwaitStatus(l.Desk.Submit(object{"type": "audio_prompt", "transcript": "hello"}), "completed")
		owner.AwaitStatus(l.Desk.Submit(rig.Prompt("FAIL")), "failed")
		held := l.Desk.Submit(rig.Shell("sudo true"))
		picture := owner.AddPicture("screenshot.png")
		owner.Put("/v1/settings/privacy", object{"mediaRetentionDays": 7}).Is(200)
		owner.UploadAtOnce("audio", rig.Recording(t, 100), object{"transcript": "hello"}).Is(201)

		summary := owner.Summary().Get("summary")
		assert.JSONEq(t, `{"completed":1,"failed":1,"approval_required":1}`, summary.Get("commands.byStatus").Raw)
		assert.Equal(
			t,
			`[3,0.5,3,2,1,[1,1,0]]`,
			summary.Get("commands.[total,failureRatio,acknowledgement.count,dispatch.count,spokenDispatch.count,days.29.[completed,failed,other]]").Raw,
		)
		assert.Equal(
			t,
			`[2,1,1,1,0,1,12,{"1.2.0":1,"unknown":1}]`,
			summary.Get("devices.[total,online,offline,revoked,missing,lowBatteryDevices,lowestBatteryPercent,firmwareVersions]").Raw,
		)
		assert.Equal(t, `[2,1,{"audio":1,"image":1}]`, summary.Get("media.[total,expiringSoon,byKind]").Raw)
		assert.Equal(t, `[1,1,0]`, summary.Get("environments.[total,reachable,unreachable]").Raw)
		assert.Equal(
			t,
			[]string{
				"critical",
				"command.failure_rate",
				"warning",
				"environment.t3_compatibility_review",
				"warning",
				"device.low_battery",
				"info",
				"command.awaiting_approval",
			},
			alerts(owner),
		)
		readiness := owner.Get("/v1/observability/beta-readiness").Is(200)
		assert.Equal(t, `[false,["paired_device_days","command_failure_ratio"],["device_reconnect"]]`, readiness.Get("[ready,blockers,unmeasured]").Raw)

		owner.Post("/v1/commands/"+held+"/reject", nil).Is(200)
		owner.Remove("/v1/media/" + picture).Is(200)
		l.SwitchOff()
		late := l.Desk.Submit(rig.Prompt("hello"), rig.Patiently)
		w.Clock.Advance(2*time.Minute + 345*time.Millisecond)
		assert.Subset(t, alerts(owner), []string{"environment.unreachable", "device.offline"})
		owner.Post("/v1/commands/"+late+"/cancel", nil).Is(200)
		after := owner.Summary()
		assert.Equal(t, `[4,0,1,0,121000]`, after.Get("summary.commands.[total,approvalRequired,rejected,acknowledgement.medianMs,acknowledgement.p95Ms]").Raw)
		assert.Contains(t, after.Texts("alerts.#.id"), "command.acknowledgement_p95")
		assert.Equal(t, `[1,"critical"]`, after.Get("[summary.media.total,alertSummary.worst]").Raw)
		assert.Zero(t, w.Nobody.SignUp("second").Summary().Get("summary.commands.total").Int())
	})
}

// rowCounter counts the rows that are read.
type rowCounter struct {
	table.Table
	rows atomic.Int64

	tickless atomic.Bool
}

func (a *rowCounter) Get(ctx context.Context, key table.Key) (table.Item, error) {
	a.rows.Add(1)
	return a.Table.Get(ctx, key)
}

func (a *rowCounter) Query(ctx context.Context, query table.Query) (table.Page, error) {
	page, err := a.Table.Query(ctx, query)
	a.rows.Add(int64(len(page.Items)))
	return page, err
}

func (a *rowCounter) Overdue(ctx context.Context, shard int, now time.Time, cursor string) (table.Page, error) {
	if a.tickless.Load() {
		return table.Page{}, context.Canceled // which the world does not take for a fault
	}
	return a.Table.Overdue(ctx, shard, now, cursor)
}

func newCountingWorld(t *testing.T) (*rig.World, *rowCounter) {
	w := rig.PrepareWorld(t)
	counter := &rowCounter{Table: w.Gateway.Table}
	w.Gateway.Table = counter
	w.Serve()
	return w, counter
}

func TestALongHistoryIsCountedOnceAndThenNotReadAgain(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, counter := newCountingWorld(t)

		h := w.AddHousehold("first")
		known := h.Owner.Get("/v1/commands").Get("commands.#").Int()
		rig.Together(20, func(int) (last rig.Reply) {
			for range 50 {
				h.Device.Intend(object{"type": "terminal_input", "terminalId": "1", "data": "x"}).Is(403)
			}
			for range 6 {
				last = h.Owner.UploadAtOnce("image", rig.MediaFixture(t, "screenshot.png")).Is(201)
			}
			return last
		})
		files := h.Owner.Get("/v1/media?limit=1000").Texts("media.#.id")

		w.Clock.Advance(2 * time.Minute)

		// Files come and go, at both ends of the list, while it is first counted.
		rig.Together(7, func(i int) rig.Reply {
			switch {
			case i < 2:
				return h.Owner.Get("/v1/observability/summary").Is(200)
			case i == 2:
				return h.Owner.UploadAtOnce("image", rig.MediaFixture(t, "screenshot.png")).Is(201)
			default:
				return h.Owner.Remove("/v1/media/" + files[(i-3)*39]).Is(200)
			}
		})
		want := fmt.Sprintf("[%d,1000,%[1]d,117]", known+1000)
		counted := func() string {
			return h.Owner.Summary().Get("summary.[commands.total,commands.blocked,commands.acknowledgement.count,media.total]").Raw
		}
		assert.Equal(t, want, counted())
		before := counter.rows.Load()
		assert.Equal(t, want, counted())
		assert.Less(t, counter.rows.Load()-before, int64(150), "of more than 1,100 rows of history")
	})
}

func TestLivenessShowsATimerThatFailsOrFallsSilent(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w, counter := newCountingWorld(t)
		becomes := func(status string) {
			rig.Until(t, "the timer is "+status, func() bool {
				return w.Owner.Get("/v1/background/liveness").Is(200).Text("scheduledWorker.status") == status
			})
		}
		becomes("healthy")
		counter.tickless.Store(true)
		w.Clock.Advance(time.Minute)
		becomes("degraded")
		counter.tickless.Store(false)
		w.Clock.Advance(time.Minute)
		becomes("healthy")

		// Another gateway on the same table, whose clock has gone on with no timer behind it.
		later := w.Rewired(func(c *core.Core) { c.Clock = clockwork.NewFakeClockAt(w.Clock.Now().Add(121 * time.Second)) })
		assert.Equal(t, "stale", rig.Must(later.Health.Liveness(t.Context())).Status)
	})
}

func TestTheSupportBundleGivesAwayNoSecretAndNoWords(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := rig.NewPlantedWorld(t).Plant()
		owner, desk, hook, long := p.Owner, p.Desk, p.Hook, p.Long

		bundle := owner.Get("/v1/support/diagnostics").Is(200)
		leak := regexp.MustCompile(`(?i).{0,80}` + rig.PlantedWord + `.{0,40}`)
		assert.Empty(t, leak.FindAllString(bundle.Body, 5))
		for _, secret := range []string{strings.TrimPrefix(owner.Headers["Authorization"], "Bearer "), desk.Headers["x-device-secret"], hook.Text("secret")} {
			require.NotEmpty(t, secret)
			assert.NotContains(t, bundle.Body, secret)
			assert.NotContains(t, bundle.Body, ident.Hash(secret))
		}
		// It is not merely empty.
		for _, list := range []string{"devices", "environments", "connectors", "connections", "media", "mediaJobs", "macros", "actions", "recentCommands", "recentAudit"} {
			assert.Regexp(t, `^[a-z]+_[0-9a-f-]{36}$`, bundle.Text(list+".0.id"), list)
		}
		sent := bundle.Get(fmt.Sprintf(`recentCommands.#(intent.text.length==%d)`, len(long)))
		assert.Equal(
			t,
			[]string{"completed", ident.Hash(long), desk.ID},
			[]string{sent.Get("status").String(), sent.Get("intent.text.sha256").String(), sent.Get("deviceId").String()},
		)
		assert.JSONEq(
			t,
			`{"redacted":true,"length":6}`,
			bundle.Get(`recentCommands.#(intent.type=="terminal_input").intent.data`).Raw,
			"a typed password could be guessed from its digest",
		)
		assert.Equal(t, gjson.String, bundle.Get(`mediaJobs.#(stage=="failed").failureCause`).Type)
	})
}

package e2e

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

	"agentcontroller/shared/core"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
)

func (c caller) summary() (got reply) {
	until(c.t, "the counters are complete", func() bool {
		got = c.get("/v1/observability/summary").is(200)
		return got.get("summary.complete").Bool()
	})
	return got
}

func (c caller) alerts() []string {
	return c.get("/v1/observability/alerts").is(200).texts("alerts.#.[severity,id].@flatten|@flatten")
}

func TestTheSummaryAlertsAndReadinessFollowAnAccount(t *testing.T) {
	w := newWorld(t, "ALERT_MIN_COMMANDS=2")
	assert.Empty(t, w.owner.alerts())
	assert.Len(t, w.owner.get("/v1/observability/beta-readiness").is(200).texts("unmeasured"), 7)

	l, owner := w.addLaptop(2), w.owner
	l.desk.post("/v1/device/heartbeat", object{"firmwareVersion": "1.2.0", "batteryPercent": 12}).is(200)
	owner.post("/v1/devices/"+owner.addDevice("read-only", "", "").id+"/revoke", nil).is(200)
	owner.awaitStatus(l.desk.submit(object{"type": "audio_prompt", "transcript": "hello"}), "completed")
	owner.awaitStatus(l.desk.submit(prompt("FAIL")), "failed")
	held := l.desk.submit(shell("sudo true"))
	picture := owner.addPicture("screenshot.png")
	owner.put("/v1/settings/privacy", object{"mediaRetentionDays": 7}).is(200)
	owner.uploadAtOnce("audio", recording(t, 100), object{"transcript": "hello"}).is(201)

	summary := owner.summary().get("summary")
	assert.JSONEq(t, `{"completed":1,"failed":1,"approval_required":1}`, summary.Get("commands.byStatus").Raw)
	assert.Equal(t, `[3,0.5,3,2,1,[1,1,0]]`, summary.Get("commands.[total,failureRatio,acknowledgement.count,dispatch.count,spokenDispatch.count,days.29.[completed,failed,other]]").Raw)
	assert.Equal(t, `[2,1,1,1,0,1,12,{"1.2.0":1,"unknown":1}]`, summary.Get("devices.[total,online,offline,revoked,missing,lowBatteryDevices,lowestBatteryPercent,firmwareVersions]").Raw)
	assert.Equal(t, `[2,1,{"audio":1,"image":1}]`, summary.Get("media.[total,expiringSoon,byKind]").Raw)
	assert.Equal(t, `[1,1,0]`, summary.Get("environments.[total,reachable,unreachable]").Raw)
	assert.Equal(t, []string{"critical", "command.failure_rate", "warning", "environment.t3_compatibility_review", "warning", "device.low_battery", "info", "command.awaiting_approval"}, owner.alerts())
	readiness := owner.get("/v1/observability/beta-readiness").is(200)
	assert.Equal(t, `[false,["paired_device_days","command_failure_ratio"],["device_reconnect"]]`, readiness.get("[ready,blockers,unmeasured]").Raw)

	owner.post("/v1/commands/"+held+"/reject", nil).is(200)
	owner.remove("/v1/media/" + picture).is(200)
	l.switchOff()
	late := l.desk.submit(prompt("hello"), patiently)
	w.clock.Advance(2*time.Minute + 345*time.Millisecond)
	assert.Subset(t, owner.alerts(), []string{"environment.unreachable", "device.offline"})
	owner.post("/v1/commands/"+late+"/cancel", nil).is(200)
	after := owner.summary()
	assert.Equal(t, `[4,0,1,0,121000]`, after.get("summary.commands.[total,approvalRequired,rejected,acknowledgement.medianMs,acknowledgement.p95Ms]").Raw)
	assert.Contains(t, after.texts("alerts.#.id"), "command.acknowledgement_p95")
	assert.Equal(t, `[1,"critical"]`, after.get("[summary.media.total,alertSummary.worst]").Raw)
	assert.Zero(t, w.nobody.signUp("second").summary().get("summary.commands.total").Int())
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

func newCountingWorld(t *testing.T) (*world, *rowCounter) {
	w := prepareWorld(t)
	counter := &rowCounter{Table: w.gateway.Table}
	w.gateway.Table = counter
	w.serve()
	return w, counter
}

func TestALongHistoryIsCountedOnceAndThenNotReadAgain(t *testing.T) {
	embeddedOnly(t)
	w, counter := newCountingWorld(t)

	h := w.addHousehold("first")
	known := h.owner.get("/v1/commands").get("commands.#").Int()
	together(20, func(int) (last reply) {
		for range 50 {
			h.device.intend(object{"type": "terminal_input", "terminalId": "1", "data": "x"}).is(403)
		}
		for range 6 {
			last = h.owner.uploadAtOnce("image", fixture(t, "screenshot.png")).is(201)
		}
		return last
	})
	files := h.owner.get("/v1/media?limit=1000").texts("media.#.id")

	w.clock.Advance(2 * time.Minute)

	// Files come and go, at both ends of the list, while it is first counted.
	together(7, func(i int) reply {
		switch {
		case i < 2:
			return h.owner.get("/v1/observability/summary").is(200)
		case i == 2:
			return h.owner.uploadAtOnce("image", fixture(t, "screenshot.png")).is(201)
		default:
			return h.owner.remove("/v1/media/" + files[(i-3)*39]).is(200)
		}
	})
	want := fmt.Sprintf("[%d,1000,%[1]d,117]", known+1000)
	counted := func() string {
		return h.owner.summary().get("summary.[commands.total,commands.blocked,commands.acknowledgement.count,media.total]").Raw
	}
	assert.Equal(t, want, counted())
	before := counter.rows.Load()
	assert.Equal(t, want, counted())
	assert.Less(t, counter.rows.Load()-before, int64(150), "of more than 1,100 rows of history")
}

func TestLivenessShowsATimerThatFailsOrFallsSilent(t *testing.T) {
	w, counter := newCountingWorld(t)
	becomes := func(status string) {
		until(t, "the timer is "+status, func() bool {
			return w.owner.get("/v1/background/liveness").is(200).text("scheduledWorker.status") == status
		})
	}
	becomes("healthy")
	counter.tickless.Store(true)
	w.clock.Advance(time.Minute)
	becomes("degraded")
	counter.tickless.Store(false)
	w.clock.Advance(time.Minute)
	becomes("healthy")

	// Another gateway on the same table, whose clock has gone on with no timer behind it.
	later := w.rewired(func(c *core.Core) { c.Clock = clockwork.NewFakeClockAt(w.clock.Now().Add(121 * time.Second)) })
	assert.Equal(t, "stale", must(later.Health.Liveness(t.Context())).Status)
}

func TestTheSupportBundleGivesAwayNoSecretAndNoWords(t *testing.T) {
	p := newPlantedWorld(t).plant()
	owner, desk, hook, long := p.owner, p.desk, p.hook, p.long

	bundle := owner.get("/v1/support/diagnostics").is(200)
	leak := regexp.MustCompile(`(?i).{0,80}` + planted + `.{0,40}`)
	assert.Empty(t, leak.FindAllString(bundle.body, 5))
	for _, secret := range []string{strings.TrimPrefix(owner.headers["Authorization"], "Bearer "), desk.headers["x-device-secret"], hook.text("secret")} {
		require.NotEmpty(t, secret)
		assert.NotContains(t, bundle.body, secret)
		assert.NotContains(t, bundle.body, ident.Hash(secret))
	}
	// It is not merely empty.
	for _, list := range []string{"devices", "environments", "connectors", "connections", "media", "mediaJobs", "macros", "actions", "recentCommands", "recentAudit"} {
		assert.Regexp(t, `^[a-z]+_[0-9a-f-]{36}$`, bundle.text(list+".0.id"), list)
	}
	sent := bundle.get(fmt.Sprintf(`recentCommands.#(intent.text.length==%d)`, len(long)))
	assert.Equal(t, []string{"completed", ident.Hash(long), desk.id}, []string{sent.Get("status").String(), sent.Get("intent.text.sha256").String(), sent.Get("deviceId").String()})
	assert.JSONEq(t, `{"redacted":true,"length":6}`, bundle.get(`recentCommands.#(intent.type=="terminal_input").intent.data`).Raw, "a typed password could be guessed from its digest")
	assert.Equal(t, gjson.String, bundle.get(`mediaJobs.#(stage=="failed").failureCause`).Type)
}

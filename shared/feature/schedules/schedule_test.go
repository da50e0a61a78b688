package schedules_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func runNow(s rig.Schedule) rig.Reply { return s.Owner.Post(s.Path+"/run", object{"confirmed": true}) }

func TestAScheduleFiresOnceInItsOwnThread(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		s := l.AddSchedule(object{"cron": "*/5 * * * *", "prompt": "APPROVE"})
		threadID := s.Field("threadId")
		here := object{"environmentId": l.ID, "threadId": threadID}
		l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("hello"), here)).Fails(409, "schedule_thread")
		l.Desk.Intend(rig.Shell("ls"), here).Fails(409, "schedule_thread")

		first := s.Next()
		l.BeAwakeAt(first)
		rig.Until(t, "the inbox has its approval", func() bool { return l.Owner.Get("/v1/inbox").Text("items.0.threadId") == threadID })
		s.AwaitRuns("dispatched")
		runNow(s).Fails(409, "run_in_progress")
		l.BeAwakeAt(s.Next())
		s.AwaitRuns("dispatched", "skipped")
		l.Desk.Submit(rig.Decision(l.Owner.Get("/v1/inbox").Text("items.0.id"), "accept"), here)
		s.AwaitRuns("completed", "skipped")

		l.Owner.Put(s.Path, object{"prompt": "LONG20", "enabled": false}).Is(200)
		l.Owner.Post(s.Path+"/run", object{"clientRequestId": "run-it-once"}).Fails(409, "confirmation_required")
		replies := rig.Together(3, func(int) rig.Reply {
			return l.Owner.Post(s.Path+"/run", object{"clientRequestId": "run-it-once", "confirmed": true}).Is(200, 202)
		})
		s.AwaitRuns("completed", "skipped", "completed")
		for _, got := range replies {
			assert.Equal(t, s.Runs().Text("runs.2.id"), got.Text("run.id"))
		}
		assert.Equal(t, []string{"APPROVE", "LONG20"}, rig.PromptsOf(l.Turns(threadID)))
		assert.Empty(t, l.Prompts())

		l.SwitchOff()
		runs := s.Runs()
		assert.Equal(t, []string{wire.At(first).String(), "schedule"}, runs.Texts("runs.0.[scheduledFor,trigger]"))
		assert.True(t, runs.Get("runs.2.result.responseTruncated").Bool())
		assert.Greater(t, len(l.Owner.Get(s.Path+"/runs/"+runs.Text("runs.2.id")).Is(200).Text("run.result.response")), 19_000)
		page := l.Owner.Get(s.Path + "/runs?limit=2").Is(200)
		assert.Equal(t, []string{"completed"}, l.Owner.Get(s.Path+"/runs?cursor="+page.Text("nextCursor")).Is(200).Texts("runs.#.status"))
		assert.JSONEq(
			t,
			`{"total":1,"enabled":0,"running":0,"failing":0,"missed":0,"nextRunAt":null}`,
			l.Owner.Get("/v1/schedules").Is(200).Get("overview").Raw,
		)

		id := l.Owner.Remove(s.Path).Is(200).Text("schedule.id")
		l.Owner.Get(s.Path+"/runs").Fails(404, "not_found")
		l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("an ordinary thread now"), here, rig.Patiently)).Is(202)
		rig.Until(t, "its rows have gone", func() bool {
			return len(
				rig.Must(l.Gateway.Table.Query(t.Context(), schedule.Runs(id))).Items,
			)+len(
				rig.Must(l.Gateway.Table.Query(t.Context(), schedule.All(l.Owner.ID))).Items,
			) == 0
		})
	})
}

func TestCronIsReadAsPeopleWriteIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		owner := rig.NewWorld(t).Owner
		preview := func(body object) rig.Reply { return owner.Post("/v1/schedules/preview", body) }
		times := func(cron, zone, from string, count int) string {
			runs := preview(object{"cron": cron, "timeZone": zone, "from": from, "count": count}).Is(200).Texts("runs")
			return strings.NewReplacer(":00.000Z", "", "2027-", "").Replace(strings.Join(runs, " "))
		}
		const friday = "2027-01-01T12:00:00Z"
		for want, spellings := range map[string][]string{
			"01-03T09:00 01-10T09:00": {"0 9 * * 0", "0 9 * * 7", "0 9 * * */7", " 0  9\t* * SUN\r\n", "\ufeff00 09 * * Sunday"},
			"01-02T00:00 01-03T00:00": {"@daily", " @DAILY ", "@midnight", "0 0 * * 6-7", "*/60 */24 * */12 *", "0 0 * JAN sat, sun", "0 0 * january fri-sun"},
			"01-04T00:00 01-05T00:00": {"0 0 5 * mon", "0 0 * * Mon-Fri"}, // either day matches, when both are named
			"01-01T12:20 01-01T12:40": {"*/20 * * * *", "0-59/20 * * * *"},

			"2028-02-29T00:00 2032-02-29T00:00": {"0 0 29 2 *"},
		} {
			for _, cron := range spellings {
				assert.Equal(t, want, times(cron, " utc ", friday, 2), "%q", cron)
			}
		}
		for _, change := range [][4]string{
			{"30 2 * * *", "america/new york", "2027-03-13T00:00", "03-13T07:30 03-14T07:00 03-15T06:30"},
			{"*/30 * * * *", "America/New_York", "2027-03-14T01:00", "03-14T06:30 03-14T07:00 03-14T07:30"},
			{"30 1 * * *", "America/New_York", "2027-11-06T00:00", "11-06T05:30 11-07T05:30 11-08T06:30"},
			{"*/30 * * * *", "America/New_York", "2027-11-07T01:00", "11-07T05:30 11-07T07:00 11-07T07:30"},
			{"30 1 * * *", "America/New_York", "2027-11-07T06:10Z", "11-08T06:30 11-09T06:30 11-10T06:30"},
			{"15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00", "10-01T15:45 10-02T15:30 10-03T15:15"},
			{"45 1 * * *", "Australia/Lord_Howe", "2027-04-03T00:00", "04-02T14:45 04-03T14:45 04-04T15:15"},
		} {
			assert.Equal(t, change[3], times(change[0], change[1], change[2], 3), change)
		}
		assert.Equal(t, []string{"2127-07-01T07:00:00.000Z"}, preview(object{"at": "2127-07-01 09:00", "timeZone": "Europe/Paris"}).Is(200).Texts("runs"))

		for field, values := range map[string][]any{
			"cron":     {"", "* * * *", "0 0 0 * * *", "60 * * * *", "0 0 * * 8", "0 0 30 2 *", "*/0 * * * *", "*-5 * * * *", "0 0 * * someday", "@every 5m", "@reboot", "TZ=UTC 0 0 * * *", ", * * * *"},
			"timeZone": {"", "Mars/Olympus", "Local", "../etc/passwd"},
			"count":    {0, 101},
			"from":     {"tomorrow"},
			"at":       {"2127-07-01T09:00"},
		} {
			for _, value := range values {
				body := object{"cron": "@daily", "timeZone": "UTC"}
				body[field] = value
				assert.Equal(t, field, preview(body).Fails(400, "invalid_request").Text("error.details.field"), "%q", value)
			}
		}
		assert.Contains(t, preview(object{"at": "2020-01-01T00:00Z"}).Is(400).Text("error.message"), "has passed")
	})
}

func TestDaylightSavingNeitherLosesNorDoublesARun(t *testing.T) {
	rig.EmbeddedOnly(t)
	t.Parallel()
	for name, change := range map[string]struct{ zone, cron, start, first, second string }{
		"New York, spring":  {"America/New_York", "30 2 * * *", "2047-03-10T05:00:00Z", "2047-03-10T07:00:00.000Z", "2047-03-11T06:30:00.000Z"},
		"New York, autumn":  {"America/New_York", "30 1 * * *", "2047-11-03T04:00:00Z", "2047-11-03T05:30:00.000Z", "2047-11-04T06:30:00.000Z"},
		"Lord Howe, spring": {"Australia/Lord_Howe", "15 2 * * *", "2047-10-05T14:00:00Z", "2047-10-05T15:30:00.000Z", "2047-10-06T15:15:00.000Z"},
		"Lord Howe, autumn": {"Australia/Lord_Howe", "45 1 * * *", "2047-04-06T14:00:00Z", "2047-04-06T14:45:00.000Z", "2047-04-07T15:15:00.000Z"},
	} {
		rig.RunCase(t, name, func(t *testing.T) {
			w := rig.PrepareWorld(t)
			w.Clock.Advance(w.Clock.Until(rig.Must(time.Parse(time.RFC3339, change.start))))
			w.Serve()
			s := w.AddLaptop(2).AddSchedule(object{"cron": change.cron, "timeZone": change.zone})
			first := s.Next()
			s.BeAwakeAt(first)
			s.AwaitRuns("completed")
			s.BeAwakeAt(first.Add(30 * time.Minute))
			s.BeAwakeAt(first.Add(time.Hour))
			s.BeAwakeAt(s.Next())
			s.AwaitRuns("completed", "completed")
			assert.Equal(t, []string{change.first, change.second}, s.Runs().Texts("runs.#.scheduledFor"))
			assert.Len(t, s.Turns(s.Field("threadId")), 2)
		})
	}
}

func TestAWeekendAsleepIsMissedAndCaughtUpOnce(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		midnight := l.Clock.Now().Add(time.Hour).Truncate(24 * time.Hour).Add(24 * time.Hour)
		l.BeAwakeAt(midnight.Add(time.Hour))
		plain, eager := l.AddSchedule(object{"cron": "@daily"}), l.AddSchedule(object{"cron": "@daily", "catchUp": true})
		once := l.AddSchedule(object{"cron": "", "at": midnight.Add(30 * time.Hour), "catchUp": true})
		l.SwitchOff()
		for day := range 3 {
			l.Clock.Advance(l.Clock.Until(plain.Next()))
			l.TickThrice()
			plain.AwaitRuns(slices.Repeat([]string{"missed"}, day+1)...)
			eager.AwaitRuns(slices.Repeat([]string{"missed"}, day+1)...)
		}
		once.AwaitRuns("missed")
		assert.Equal(t, []string{"connector_offline", ""}, plain.Runs().Texts("runs.2.[result.code,commandId]"))
		assert.EqualValues(t, 3, l.Owner.Get("/v1/schedules").Get("overview.missed").Int())

		for range 2 {
			l.StartConnector()
			l.AwaitLive()
			eager.AwaitRuns("missed", "missed", "missed", "completed")
			once.AwaitRuns("missed", "completed")
			l.TickThrice()
			l.SwitchOff()
		}
		assert.Equal(t, "catch_up", eager.Runs().Text("runs.3.trigger"))
		assert.Len(t, l.Turns(eager.Field("threadId")), 1)
		plain.AwaitRuns("missed", "missed", "missed")
		assert.Empty(t, once.Field("nextRunAt"))
	})
}

func TestARunPostedToASleepingLaptopIsMissed(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		due := l.Clock.Now().Add(30 * time.Second)
		s := l.AddSchedule(object{"cron": "", "at": due, "catchUp": true})
		l.SwitchOff() // too briefly to count as away
		l.Clock.Advance(30 * time.Second)
		s.AwaitRuns("queued")
		l.Clock.Advance(time.Hour)
		l.TickThrice()
		s.AwaitRuns("missed")
		l.StartConnector()
		s.AwaitRuns("missed", "completed")
		assert.Len(t, l.Turns(s.Field("threadId")), 1)
	})
}

func TestAGatewayThatSleptListsWhatItMissed(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		l.SwitchOff()
		s := l.AddSchedule(object{"cron": "* * * * *"})
		l.Clock.Advance(48 * time.Hour)
		l.TickThrice()
		rig.Until(t, "it has worked off the backlog", func() bool { return s.Next().After(l.Clock.Now()) })
		listed := s.Runs()
		oldest := l.Owner.Get(s.Path + "/runs?cursor=" + listed.Text("nextCursor")).Is(200)
		assert.Equal(t, []string{"1880"}, oldest.Texts("runs.#.occurrences"), "with the 1,000 rows, one for each minute")
		assert.Equal(t, []string{"missed"}, slices.Compact(listed.Texts("runs.#.status")))
		assert.Len(t, slices.Compact(listed.Texts("runs.#.scheduledFor")), 1000)
		assert.Equal(t, "gateway_stopped", listed.Text("runs.0.result.code"))
	})
}

func TestASchedulesThreadIsReplacedWhenItCannotServe(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		long := strings.Repeat("語 ", 20_000) + "end"
		s := l.AddSchedule(object{"prompt": long, "enabled": false})
		assert.Equal(t, long, s.Field("prompt"))
		assert.True(t, l.Owner.Get("/v1/schedules").Get("schedules.0.promptTruncated").Bool())
		var threads, statuses []string
		for _, change := range []func(){
			func() {},
			func() {
				l.Owner.Remove(l.ThreadPath(threads[0])).Is(200, 202)
				rig.Until(t, "the thread has gone", func() bool { return l.Owner.Get(l.ThreadPath(threads[0])).Status == 404 })
			},
			func() { l.Owner.Put(s.Path, object{"runtimeMode": " Full-Access "}).Is(200) },
			func() { l.Owner.Put(s.Path, object{"runtimeMode": "full-access", "label": "Renamed"}).Is(200) },
		} {
			change()
			threads, statuses = append(threads, runNow(s).Is(200, 202).Text("run.threadId")), append(statuses, "completed")
			s.AwaitRuns(statuses...)
			rig.Until(t, "its thread shows", func() bool { return l.Owner.Get(l.ThreadPath(s.Field("threadId"))).Status == 200 })
		}
		assert.Len(t, slices.Compact(slices.Clone(threads)), 3)
		assert.Equal(t, []string{"approval-required", "approval-required", "full-access", "full-access"}, s.Runs().Texts("runs.#.result.runtimeMode"))
		assert.Equal(t, []string{long, long}, rig.PromptsOf(l.Turns(threads[3])))
		l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("free again"), object{"environmentId": l.ID, "threadId": threads[1]})).Is(200, 202)
	})
}

func TestAScheduleGivesNobodyMorePower(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, "POLICY_ALLOWED_HOURS=9-18")
		l := w.AddLaptop(2)
		l.BeAwakeAt(l.Clock.Now().Truncate(24 * time.Hour).Add(26*time.Hour + 30*time.Minute))
		sender := l.Owner.Scoped("read", "send")
		sender.Post("/v1/schedules", rig.ScheduleBody(l.ID, object{"runtimeMode": "full-access"})).Fails(403, "insufficient_scope")
		trusted := l.AddSchedule(object{"runtimeMode": "full-access"})
		sender.Put(trusted.Path, object{"prompt": "something else"}).Fails(403, "insufficient_scope")
		sender.Post(trusted.Path+"/run", object{"confirmed": true}).Fails(403, "insufficient_scope")
		sender.Put(trusted.Path, object{"enabled": false}).Is(200)
		l.Owner.Post("/v1/schedules", rig.ScheduleBody(l.ID, object{"projectId": "another"})).Fails(404, "not_found")

		made := rig.Together(3, func(int) rig.Reply {
			return sender.Post("/v1/schedules", rig.ScheduleBody(l.ID, object{"clientRequestId": "make-it-once"})).Is(201)
		})
		assert.EqualValues(t, 2, l.Owner.Get("/v1/schedules").Get("overview.total").Int())
		theirs, nightly := rig.Schedule{Laptop: l, Path: "/v1/schedules/" + made[0].Text("schedule.id")}, l.AddSchedule(nil)
		l.Owner.Remove("/v1/tokens/" + sender.ID).Is(200)
		l.BeAwakeAt(nightly.Next())
		rig.Until(t, "the token's schedule has stopped", func() bool { return theirs.Field("disabledReason") == "author_revoked" })
		assert.Empty(t, theirs.Runs().Texts("runs"))
		rig.Until(t, "policy has judged the other", func() bool { return nightly.Runs().Get("runs.0").Exists() })
		assert.Equal(t, "time_window", nightly.Runs().Text("runs.0.result.dimension"))
		assert.Contains(t, l.Owner.Get("/v1/notifications").Texts("notifications.#.scheduleId"), made[0].Text("schedule.id"))

		assert.Len(t, l.Owner.Get(l.Path()+"/dependencies").Is(200).Texts("dependencies.schedules"), 3)
		l.Owner.Post(l.Path()+"/archive", nil).Is(200)
		assert.Equal(t, "environment_removed", nightly.Field("disabledReason"))
	})
}

// itemCounter counts what a table gives out.
type itemCounter struct {
	table.Table
	overdue atomic.Int64
}

func (c *itemCounter) Overdue(ctx context.Context, shard int, now time.Time, cursor string) (table.Page, error) {
	page, err := c.Table.Overdue(ctx, shard, now, cursor)
	c.overdue.Add(int64(len(page.Items)))
	return page, err
}

func TestTickSeesOnlyTheSchedulesThatAreDue(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.PrepareWorld(t)
		counter := &itemCounter{Table: w.Gateway.Table}
		w.Gateway.Table = counter
		now := w.Gateway.Now()
		for account := range 10 {
			require.NoError(t, table.Update(t.Context(), counter, func(tx *table.Tx) error {
				for minutes := range 100 {
					s := schedule.New(fmt.Sprint("user_", account), now)
					s.NextRunAt = now.Plus(time.Duration(minutes) * time.Minute)
					tx.Put(s)
				}
				return nil
			}))
		}
		require.NoError(t, w.Gateway.Health.Tick(t.Context()))
		assert.EqualValues(t, 10, counter.overdue.Load())
	})
}

func TestARunByHandThatFailsLeavesTheCatchUp(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		s := l.AddSchedule(object{"cron": "", "at": l.Clock.Now().Add(time.Hour), "catchUp": true})
		l.SwitchOff()
		l.Clock.Advance(time.Hour)
		l.TickThrice()
		s.AwaitRuns("missed")
		runNow(s).Is(502)
		l.StartConnector()
		s.AwaitRuns("missed", "failed", "completed")
	})
}

func TestARunWaitsForTheLastOnesJob(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		s := l.AddSchedule(object{"cron": "*/2 * * * *", "catchUp": true})
		l.BeAwakeAt(s.Next())
		s.AwaitRuns("completed")
		threadID := s.Field("threadId")
		rig.Until(t, "its thread shows", func() bool { return l.Owner.Get(l.ThreadPath(threadID)).Status == 200 })
		job := l.Agent(threadID).StartJob(rig.UntilReleased).Is(200)
		runNow(s).Fails(409, "run_in_progress")
		l.BeAwakeAt(s.Next())
		s.AwaitRuns("completed", "skipped")
		l.Agent(threadID).OnJob("cancel", job).Is(200)
		l.BeAwakeAt(s.Next())
		s.AwaitRuns("completed", "skipped", "completed")
	})
}

// raceThenOutage has one commit of a schedule conflict, and the read that follows fail.
type raceThenOutage struct {
	table.Table
	step atomic.Int32
}

func (r *raceThenOutage) Commit(ctx context.Context, writes []table.Write) error {
	if strings.HasPrefix(writes[0].Item.Key.Partition, "schedules#") && r.step.CompareAndSwap(1, 2) {
		return table.ErrConflict
	}
	return r.Table.Commit(ctx, writes)
}

func (r *raceThenOutage) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if strings.HasPrefix(key.Partition, "schedules#") && r.step.CompareAndSwap(2, 3) {
		return table.Item{}, errors.Join(rig.ErrKilled, context.Canceled)
	}
	return r.Table.Get(ctx, key)
}

func TestAnEditThatFailsKeepsALongPrompt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.PrepareWorld(t)
		faulty := &raceThenOutage{Table: w.Gateway.Table}
		w.Gateway.Table = faulty
		w.Serve()
		long := strings.Repeat("word ", 10_000) + "end"
		s := w.AddLaptop(2).AddSchedule(object{"prompt": long})
		faulty.step.Store(1)
		s.Owner.Put(s.Path, object{"label": "Renamed"}).Is(500)
		assert.Equal(t, long, s.Field("prompt"))
	})
}

func TestOnlySigningOneselfOutSparesASchedule(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		scheduleOf := func(browser rig.Caller) rig.Schedule {
			return rig.Schedule{Laptop: l, Path: "/v1/schedules/" + browser.Post("/v1/schedules", rig.ScheduleBody(l.ID, nil)).Is(201).Text("schedule.id")}
		}
		lost, stolen, own := l.Owner.NewSession(), l.Owner.NewSession(), l.Owner.NewSession()
		revoked, spared := []rig.Schedule{scheduleOf(lost), scheduleOf(stolen)}, scheduleOf(own)
		stolen.Remove("/v1/session").Is(200)
		own.Remove("/v1/session").Is(200)
		l.Owner.Remove("/v1/tokens/" + lost.ID).Is(200)
		l.Owner.Remove("/v1/tokens/" + stolen.ID).Is(200)

		l.BeAwakeAt(spared.Next())
		spared.AwaitRuns("completed")
		for _, theirs := range revoked {
			rig.Until(t, "its schedule has stopped", func() bool { return theirs.Field("disabledReason") == "author_revoked" })
			assert.Empty(t, theirs.Runs().Texts("runs"))
		}
	})
}

func TestAOneTimeScheduleIsNotResumedAfterItsTime(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		once := l.AddSchedule(object{"cron": "", "at": l.Clock.Now().Add(time.Minute)})
		l.Owner.Put(once.Path, object{"enabled": false}).Is(200)
		l.Clock.Advance(2 * time.Minute)
		l.Owner.Put(once.Path, object{"enabled": true}).Fails(409, "schedule_over")
		assert.Equal(t, "false", once.Field("enabled"))
	})
}

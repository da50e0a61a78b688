package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const simulatedProject = "project-simulated"

// timetable is one schedule on a laptop.
type timetable struct {
	*laptop
	path string
}

func scheduleBody(environmentID string, fields object) object {
	body := object{"label": "Nightly", "environmentId": environmentID, "projectId": simulatedProject, "cron": "0 * * * *", "timeZone": "UTC", "prompt": "Run the tests"}
	maps.Copy(body, fields)
	return body
}

func (l *laptop) addSchedule(fields object) timetable {
	return timetable{l, "/v1/schedules/" + l.owner.post("/v1/schedules", scheduleBody(l.id, fields)).is(201).text("schedule.id")}
}

func (h household) addSchedule() {
	h.showThread(protocol.Record{Kind: protocol.KindProject, Key: protocol.Key(simulatedProject), Project: &protocol.Project{
		ID: simulatedProject, DefaultModelSelection: []byte(`{"instanceId":"codex","model":"any"}`),
	}})
	path := "/v1/schedules/" + h.owner.post("/v1/schedules", scheduleBody(h.ids["{environmentId}"], object{"enabled": false})).is(201).text("schedule.id")
	h.owner.with("Prefer", "respond-async").post(path+"/run", object{"confirmed": true})
	h.ids["{scheduleId}"], h.ids["{scheduleRunId}"] = strings.TrimPrefix(path, "/v1/schedules/"), h.owner.get(path+"/runs").is(200).text("runs.0.id")
}

func (s timetable) field(name string) string {
	return s.owner.get(s.path).is(200).text("schedule." + name)
}
func (s timetable) runs() reply     { return s.owner.get(s.path + "/runs?limit=1000").is(200) }
func (s timetable) next() time.Time { return must(time.Parse(time.RFC3339, s.field("nextRunAt"))) }
func (s timetable) runNow() reply   { return s.owner.post(s.path+"/run", object{"confirmed": true}) }

func (s timetable) awaitRuns(want ...string) {
	s.t.Helper()
	until(s.t, fmt.Sprint("the runs are ", want), func() bool {
		got := s.runs().texts("runs.#.status")
		require.LessOrEqual(s.t, len(got), len(want), "%v", got)
		for i, status := range got {
			require.True(s.t, status == want[i] || status == "queued" || status == "dispatched", s.runs().body)
		}
		return slices.Equal(got, want)
	})
}

// beAwakeAt has the laptop connected at a time, and then runs three ticks at once. It is off for the clock's jump, which would cut its links.
func (l *laptop) beAwakeAt(when time.Time) {
	l.switchOff()
	l.clock.Advance(max(l.clock.Until(when)-time.Second, 0))
	l.startConnector()
	l.awaitLive()
	l.clock.Advance(max(l.clock.Until(when), 0))
	l.tickThrice()
}

func (w *world) tickThrice() {
	together(3, func(int) reply {
		assert.NoError(w.t, w.gateway.Health.Tick(w.t.Context()))
		return reply{}
	})
}

func TestAScheduleFiresOnceInItsOwnThread(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		s := l.addSchedule(object{"cron": "*/5 * * * *", "prompt": "APPROVE"})
		threadID := s.field("threadId")
		here := object{"environmentId": l.id, "threadId": threadID}
		l.owner.post("/v1/intents", request(prompt("hello"), here)).fails(409, "schedule_thread")
		l.desk.intend(shell("ls"), here).fails(409, "schedule_thread")

		first := s.next()
		l.beAwakeAt(first)
		until(t, "the inbox has its approval", func() bool { return l.owner.get("/v1/inbox").text("items.0.threadId") == threadID })
		s.awaitRuns("dispatched")
		s.runNow().fails(409, "run_in_progress")
		l.beAwakeAt(s.next())
		s.awaitRuns("dispatched", "skipped")
		l.desk.submit(decision(l.owner.get("/v1/inbox").text("items.0.id"), "accept"), here)
		s.awaitRuns("completed", "skipped")

		l.owner.put(s.path, object{"prompt": "LONG20", "enabled": false}).is(200)
		l.owner.post(s.path+"/run", object{"clientRequestId": "run-it-once"}).fails(409, "confirmation_required")
		replies := together(3, func(int) reply {
			return l.owner.post(s.path+"/run", object{"clientRequestId": "run-it-once", "confirmed": true}).is(200, 202)
		})
		s.awaitRuns("completed", "skipped", "completed")
		for _, got := range replies {
			assert.Equal(t, s.runs().text("runs.2.id"), got.text("run.id"))
		}
		assert.Equal(t, []string{"APPROVE", "LONG20"}, promptsOf(l.turns(threadID)))
		assert.Empty(t, l.prompts())

		l.switchOff()
		runs := s.runs()
		assert.Equal(t, []string{wire.At(first).String(), "schedule"}, runs.texts("runs.0.[scheduledFor,trigger]"))
		assert.True(t, runs.get("runs.2.result.responseTruncated").Bool())
		assert.Greater(t, len(l.owner.get(s.path+"/runs/"+runs.text("runs.2.id")).is(200).text("run.result.response")), 19_000)
		page := l.owner.get(s.path + "/runs?limit=2").is(200)
		assert.Equal(t, []string{"completed"}, l.owner.get(s.path+"/runs?cursor="+page.text("nextCursor")).is(200).texts("runs.#.status"))
		assert.JSONEq(t, `{"total":1,"enabled":0,"running":0,"failing":0,"missed":0,"nextRunAt":null}`, l.owner.get("/v1/schedules").is(200).get("overview").Raw)

		id := l.owner.remove(s.path).is(200).text("schedule.id")
		l.owner.get(s.path+"/runs").fails(404, "not_found")
		l.owner.post("/v1/intents", request(prompt("an ordinary thread now"), here, patiently)).is(202)
		until(t, "its rows have gone", func() bool {
			return len(must(l.gateway.Table.Query(t.Context(), schedule.Runs(id))).Items)+len(must(l.gateway.Table.Query(t.Context(), schedule.All(l.owner.id))).Items) == 0
		})
	})
}

func TestCronIsReadAsPeopleWriteIt(t *testing.T) {
	embeddedOnly(t)
	owner := newWorld(t).owner
	preview := func(body object) reply { return owner.post("/v1/schedules/preview", body) }
	times := func(cron, zone, from string, count int) string {
		runs := preview(object{"cron": cron, "timeZone": zone, "from": from, "count": count}).is(200).texts("runs")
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
	assert.Equal(t, []string{"2127-07-01T07:00:00.000Z"}, preview(object{"at": "2127-07-01 09:00", "timeZone": "Europe/Paris"}).is(200).texts("runs"))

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
			assert.Equal(t, field, preview(body).fails(400, "invalid_request").text("error.details.field"), "%q", value)
		}
	}
	assert.Contains(t, preview(object{"at": "2020-01-01T00:00Z"}).is(400).text("error.message"), "has passed")
}

func TestDaylightSavingNeitherLosesNorDoublesARun(t *testing.T) {
	embeddedOnly(t)
	t.Parallel()
	for name, change := range map[string]struct{ zone, cron, start, first, second string }{
		"New York, spring":  {"America/New_York", "30 2 * * *", "2047-03-10T05:00:00Z", "2047-03-10T07:00:00.000Z", "2047-03-11T06:30:00.000Z"},
		"New York, autumn":  {"America/New_York", "30 1 * * *", "2047-11-03T04:00:00Z", "2047-11-03T05:30:00.000Z", "2047-11-04T06:30:00.000Z"},
		"Lord Howe, spring": {"Australia/Lord_Howe", "15 2 * * *", "2047-10-05T14:00:00Z", "2047-10-05T15:30:00.000Z", "2047-10-06T15:15:00.000Z"},
		"Lord Howe, autumn": {"Australia/Lord_Howe", "45 1 * * *", "2047-04-06T14:00:00Z", "2047-04-06T14:45:00.000Z", "2047-04-07T15:15:00.000Z"},
	} {
		t.Run(name, func(t *testing.T) {
			w := prepareWorld(t)
			w.clock.Advance(w.clock.Until(must(time.Parse(time.RFC3339, change.start))))
			w.serve()
			s := w.addLaptop(2).addSchedule(object{"cron": change.cron, "timeZone": change.zone})
			first := s.next()
			s.beAwakeAt(first)
			s.awaitRuns("completed")
			s.beAwakeAt(first.Add(30 * time.Minute))
			s.beAwakeAt(first.Add(time.Hour))
			s.beAwakeAt(s.next())
			s.awaitRuns("completed", "completed")
			assert.Equal(t, []string{change.first, change.second}, s.runs().texts("runs.#.scheduledFor"))
			assert.Len(t, s.turns(s.field("threadId")), 2)
		})
	}
}

func TestAWeekendAsleepIsMissedAndCaughtUpOnce(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	midnight := l.clock.Now().Add(time.Hour).Truncate(24 * time.Hour).Add(24 * time.Hour)
	l.beAwakeAt(midnight.Add(time.Hour))
	plain, eager := l.addSchedule(object{"cron": "@daily"}), l.addSchedule(object{"cron": "@daily", "catchUp": true})
	once := l.addSchedule(object{"cron": "", "at": midnight.Add(30 * time.Hour), "catchUp": true})
	l.switchOff()
	for day := range 3 {
		l.clock.Advance(l.clock.Until(plain.next()))
		l.tickThrice()
		plain.awaitRuns(slices.Repeat([]string{"missed"}, day+1)...)
		eager.awaitRuns(slices.Repeat([]string{"missed"}, day+1)...)
	}
	once.awaitRuns("missed")
	assert.Equal(t, []string{"connector_offline", ""}, plain.runs().texts("runs.2.[result.code,commandId]"))
	assert.EqualValues(t, 3, l.owner.get("/v1/schedules").get("overview.missed").Int())

	for range 2 {
		l.startConnector()
		l.awaitLive()
		eager.awaitRuns("missed", "missed", "missed", "completed")
		once.awaitRuns("missed", "completed")
		l.tickThrice()
		l.switchOff()
	}
	assert.Equal(t, "catch_up", eager.runs().text("runs.3.trigger"))
	assert.Len(t, l.turns(eager.field("threadId")), 1)
	plain.awaitRuns("missed", "missed", "missed")
	assert.Empty(t, once.field("nextRunAt"))
}

func TestARunPostedToASleepingLaptopIsMissed(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	due := l.clock.Now().Add(30 * time.Second)
	s := l.addSchedule(object{"cron": "", "at": due, "catchUp": true})
	l.switchOff() // too briefly to count as away
	l.clock.Advance(30 * time.Second)
	s.awaitRuns("queued")
	l.clock.Advance(time.Hour)
	l.tickThrice()
	s.awaitRuns("missed")
	l.startConnector()
	s.awaitRuns("missed", "completed")
	assert.Len(t, l.turns(s.field("threadId")), 1)
}

func TestAGatewayThatSleptListsWhatItMissed(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	l.switchOff()
	s := l.addSchedule(object{"cron": "* * * * *"})
	l.clock.Advance(48 * time.Hour)
	l.tickThrice()
	until(t, "it has worked off the backlog", func() bool { return s.next().After(l.clock.Now()) })
	listed := s.runs()
	oldest := l.owner.get(s.path + "/runs?cursor=" + listed.text("nextCursor")).is(200)
	assert.Equal(t, []string{"1880"}, oldest.texts("runs.#.occurrences"), "with the 1,000 rows, one for each minute")
	assert.Equal(t, []string{"missed"}, slices.Compact(listed.texts("runs.#.status")))
	assert.Len(t, slices.Compact(listed.texts("runs.#.scheduledFor")), 1000)
	assert.Equal(t, "gateway_stopped", listed.text("runs.0.result.code"))
}

func TestASchedulesThreadIsReplacedWhenItCannotServe(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	long := strings.Repeat("語 ", 20_000) + "end"
	s := l.addSchedule(object{"prompt": long, "enabled": false})
	assert.Equal(t, long, s.field("prompt"))
	assert.True(t, l.owner.get("/v1/schedules").get("schedules.0.promptTruncated").Bool())
	var threads, statuses []string
	for _, change := range []func(){
		func() {},
		func() {
			l.owner.remove(l.threadPath(threads[0])).is(200, 202)
			until(t, "the thread has gone", func() bool { return l.owner.get(l.threadPath(threads[0])).status == 404 })
		},
		func() { l.owner.put(s.path, object{"runtimeMode": " Full-Access "}).is(200) },
		func() { l.owner.put(s.path, object{"runtimeMode": "full-access", "label": "Renamed"}).is(200) },
	} {
		change()
		threads, statuses = append(threads, s.runNow().is(200, 202).text("run.threadId")), append(statuses, "completed")
		s.awaitRuns(statuses...)
		until(t, "its thread shows", func() bool { return l.owner.get(l.threadPath(s.field("threadId"))).status == 200 })
	}
	assert.Len(t, slices.Compact(slices.Clone(threads)), 3)
	assert.Equal(t, []string{"approval-required", "approval-required", "full-access", "full-access"}, s.runs().texts("runs.#.result.runtimeMode"))
	assert.Equal(t, []string{long, long}, promptsOf(l.turns(threads[3])))
	l.owner.post("/v1/intents", request(prompt("free again"), object{"environmentId": l.id, "threadId": threads[1]})).is(200, 202)
}

func TestAScheduleGivesNobodyMorePower(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, "POLICY_ALLOWED_HOURS=9-18")
	l := w.addLaptop(2)
	l.beAwakeAt(l.clock.Now().Truncate(24 * time.Hour).Add(26*time.Hour + 30*time.Minute))
	sender := l.owner.scoped("read", "send")
	sender.post("/v1/schedules", scheduleBody(l.id, object{"runtimeMode": "full-access"})).fails(403, "insufficient_scope")
	trusted := l.addSchedule(object{"runtimeMode": "full-access"})
	sender.put(trusted.path, object{"prompt": "something else"}).fails(403, "insufficient_scope")
	sender.post(trusted.path+"/run", object{"confirmed": true}).fails(403, "insufficient_scope")
	sender.put(trusted.path, object{"enabled": false}).is(200)
	l.owner.post("/v1/schedules", scheduleBody(l.id, object{"projectId": "another"})).fails(404, "not_found")

	made := together(3, func(int) reply {
		return sender.post("/v1/schedules", scheduleBody(l.id, object{"clientRequestId": "make-it-once"})).is(201)
	})
	assert.EqualValues(t, 2, l.owner.get("/v1/schedules").get("overview.total").Int())
	theirs, nightly := timetable{l, "/v1/schedules/" + made[0].text("schedule.id")}, l.addSchedule(nil)
	l.owner.remove("/v1/tokens/" + sender.id).is(200)
	l.beAwakeAt(nightly.next())
	until(t, "the token's schedule has stopped", func() bool { return theirs.field("disabledReason") == "author_revoked" })
	assert.Empty(t, theirs.runs().texts("runs"))
	until(t, "policy has judged the other", func() bool { return nightly.runs().get("runs.0").Exists() })
	assert.Equal(t, "time_window", nightly.runs().text("runs.0.result.dimension"))
	assert.Contains(t, l.owner.get("/v1/notifications").texts("notifications.#.scheduleId"), made[0].text("schedule.id"))

	assert.Len(t, l.owner.get(l.path()+"/dependencies").is(200).texts("dependencies.schedules"), 3)
	l.owner.post(l.path()+"/archive", nil).is(200)
	assert.Equal(t, "environment_removed", nightly.field("disabledReason"))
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
	embeddedOnly(t)
	w := prepareWorld(t)
	counter := &itemCounter{Table: w.gateway.Table}
	w.gateway.Table = counter
	now := w.gateway.Now()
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
	require.NoError(t, w.gateway.Health.Tick(t.Context()))
	assert.EqualValues(t, 10, counter.overdue.Load())
}

func TestARunByHandThatFailsLeavesTheCatchUp(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	s := l.addSchedule(object{"cron": "", "at": l.clock.Now().Add(time.Hour), "catchUp": true})
	l.switchOff()
	l.clock.Advance(time.Hour)
	l.tickThrice()
	s.awaitRuns("missed")
	s.runNow().is(502)
	l.startConnector()
	s.awaitRuns("missed", "failed", "completed")
}

func TestARunWaitsForTheLastOnesJob(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	s := l.addSchedule(object{"cron": "*/2 * * * *", "catchUp": true})
	l.beAwakeAt(s.next())
	s.awaitRuns("completed")
	threadID := s.field("threadId")
	until(t, "its thread shows", func() bool { return l.owner.get(l.threadPath(threadID)).status == 200 })
	job := l.agent(threadID).startJob(untilReleased).is(200)
	s.runNow().fails(409, "run_in_progress")
	l.beAwakeAt(s.next())
	s.awaitRuns("completed", "skipped")
	l.agent(threadID).onJob("cancel", job).is(200)
	l.beAwakeAt(s.next())
	s.awaitRuns("completed", "skipped", "completed")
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
		return table.Item{}, errors.Join(errKilled, context.Canceled)
	}
	return r.Table.Get(ctx, key)
}

func TestAnEditThatFailsKeepsALongPrompt(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t)
	faulty := &raceThenOutage{Table: w.gateway.Table}
	w.gateway.Table = faulty
	w.serve()
	long := strings.Repeat("word ", 10_000) + "end"
	s := w.addLaptop(2).addSchedule(object{"prompt": long})
	faulty.step.Store(1)
	s.owner.put(s.path, object{"label": "Renamed"}).is(500)
	assert.Equal(t, long, s.field("prompt"))
}

func TestOnlySigningOneselfOutSparesASchedule(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	scheduleOf := func(browser caller) timetable {
		return timetable{l, "/v1/schedules/" + browser.post("/v1/schedules", scheduleBody(l.id, nil)).is(201).text("schedule.id")}
	}
	lost, stolen, own := l.owner.newSession(), l.owner.newSession(), l.owner.newSession()
	revoked, spared := []timetable{scheduleOf(lost), scheduleOf(stolen)}, scheduleOf(own)
	stolen.remove("/v1/session").is(200)
	own.remove("/v1/session").is(200)
	l.owner.remove("/v1/tokens/" + lost.id).is(200)
	l.owner.remove("/v1/tokens/" + stolen.id).is(200)

	l.beAwakeAt(spared.next())
	spared.awaitRuns("completed")
	for _, theirs := range revoked {
		until(t, "its schedule has stopped", func() bool { return theirs.field("disabledReason") == "author_revoked" })
		assert.Empty(t, theirs.runs().texts("runs"))
	}
}

func TestAOneTimeScheduleIsNotResumedAfterItsTime(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	once := l.addSchedule(object{"cron": "", "at": l.clock.Now().Add(time.Minute)})
	l.owner.put(once.path, object{"enabled": false}).is(200)
	l.clock.Advance(2 * time.Minute)
	l.owner.put(once.path, object{"enabled": true}).fails(409, "schedule_over")
	assert.Equal(t, "false", once.field("enabled"))
}

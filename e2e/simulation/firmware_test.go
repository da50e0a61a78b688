package simulation

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	factoryToken           = "the-token-of-the-simulated-factory"
	boardModel             = "e213-esp32-s3r8"
	oldVersion, newVersion = "1.0.0", "1.1.0"
	updateTimeout          = 2 * time.Minute
	rangeBytes             = 8
)

// fleet is an account's controllers, and a rollout to all but the last. The account's lock guards it.
type fleet struct {
	*account
	boards     []*board
	rolloutIDs map[string]bool
	// started and completed are true from the first request for that. calledBack is true once a cancel or a rollback is acknowledged.
	started, completed, calledBack bool
}

// board polls and reports as the firmware does: its progress once, and its result until that is taken.
type board struct {
	client
	id, version string
	inCohort    bool
	// rejects is true of one that cannot run the new version, and refused once the gateway has heard so.
	rejects, refused bool
}

// imageOf is JSON, as all that a client sends here.
func imageOf(version string) string { return strconv.Quote("the image of " + version) }

func (h *history) release(by client) {
	factory := by.bearer("factory", factoryToken)
	factory.headers["Content-Type"] = "application/octet-stream"
	for _, version := range []string{oldVersion, newVersion} {
		route := "POST /v1/factory/firmware/releases/upload?hardwareModel=" + boardModel + "&version=" + version
		h.releaseID = factory.must(route, json.RawMessage(imageOf(version))).Get("release.id").Str
	}
}

func (a *account) addFleet(d *dice) {
	if a.releaseID == "" {
		a.release(a.owner)
	}
	a.fleet = &fleet{account: a, rolloutIDs: map[string]bool{}}
	for i, inCohort := range []bool{true, true, false} {
		made := a.owner.must("POST /v1/devices", object{"label": a.name + "'s board"})
		b := &board{id: made.Get("device.id").Str, version: oldVersion, inCohort: inCohort, rejects: d.chance(.25)}
		b.client = client{a, fmt.Sprint("board ", i), map[string]string{"x-device-id": b.id, "x-device-secret": made.Get("secret").Str}}
		b.must("POST /v1/device/heartbeat", object{"firmwareVersion": b.version, "hardwareModel": boardModel})
		a.owner.must("PUT /v1/devices/"+b.id+"/firmware-policy", object{"updateMode": "automatic"})
		a.fleet.boards = append(a.fleet.boards, b)
	}
}

// rollOut starts one, and then takes up to three more steps, of which the gateway may refuse any.
func (s story) rollOut() {
	f := s.fleet
	if f == nil {
		return
	}
	plan := object{
		"name":                 s.marked,
		"targetKind":           "firmware",
		"releaseId":            s.releaseID,
		"targetVersion":        newVersion,
		"rollbackVersion":      oldVersion,
		"updateTimeoutSeconds": updateTimeout.Seconds(),
		"cohort":               object{"type": "allowlist", "targetIds": []string{f.boards[0].id, f.boards[1].id}},
		"clientRequestId":      s.requestID,
	}
	draft := func() string {
		id := s.owner.send("POST /v1/release-rollouts", plan).Get("rollout.id").Str
		s.note(func() { f.rolloutIDs[id] = true })
		return id
	}
	s.after(s.luck.between(0, 10*time.Millisecond), func() { draft() })
	path, by := "/v1/release-rollouts/"+draft(), s.owner
	by.role = "rollout"
	for _, b := range f.boards {
		s.running.Go(func() { f.poll(b) })
	}
	s.other.intrude("GET "+path, nil)
	for step, action := 0, "start"; step < 4 && s.sleep(s.luck.between(0, 40*time.Second)); step++ {
		s.note(func() { f.started, f.completed = true, f.completed || action == "complete" })
		if by.send("POST "+path+"/actions", object{"action": action, "evidenceRef": "test"}).ok() {
			s.note(func() { f.calledBack = f.calledBack || action == "cancel" || action == "rollback" })
		}
		action = pick(s.luck, "pause", "resume", "resume", "complete", "complete", "cancel", "rollback")
	}
}

func (f *fleet) poll(b *board) {
	d := f.dice(f.name + "'s " + b.role)
	for f.sleep(d.between(0, map[bool]time.Duration{true: 30 * time.Second, false: 2 * time.Minute}[f.stormy.Load()])) {
		b.try("POST /v1/device/heartbeat", object{"firmwareVersion": b.version})
		var calledBack bool
		f.note(func() { calledBack = f.calledBack })
		offer := b.try("GET /v1/device/firmware?version="+b.version, nil)
		if !offer.Get("install").Bool() {
			continue
		}
		target, allowed := offer.Get("manifest.version").Str, false
		f.note(func() { allowed = f.started && (b.inCohort || f.completed) && !calledBack && !b.refused })
		if target == newVersion && !allowed {
			f.violate(onlyAllowedFirmware, "%s's %s was told to install %s: %+v", f.name, b.role, target, offer.Get("policy").Raw)
		}
		f.install(b, offer.Get("manifest"), d)
	}
}

// download fetches an image by its link, and resumes after a failure. It reports false if the link has expired.
func (f *fleet) download(b *board, manifest gjson.Result) bool {
	link, err := url.Parse(manifest.Get("url").Str)
	require.NoError(f.t, err)
	image, version := "", manifest.Get("version").Str
	for len(image) < int(manifest.Get("sizeBytes").Int()) {
		wanted := map[string]string{"Range": fmt.Sprintf("bytes=%d-%d", len(image), len(image)+rangeBytes-1)}
		part := client{f.account, b.role + "'s download", wanted}.send("GET "+link.RequestURI(), nil)
		if part.status != http.StatusPartialContent {
			if part.status != http.StatusForbidden && f.life.Err() == nil {
				f.violate(onlyAllowedFirmware, "%s's %s was refused the image that it was offered: %d %s", f.name, b.role, part.status, part.body)
			}
			return false
		}
		image += part.body
	}
	if image != imageOf(version) || fmt.Sprintf("%x", sha256.Sum256([]byte(image))) != manifest.Get("sha256").Str {
		f.violate(onlyAllowedFirmware, "%s's %s has downloaded %s for %s", f.name, b.role, image, manifest.Raw)
	}
	return true
}

func (f *fleet) install(b *board, manifest gjson.Result, d *dice) {
	target := manifest.Get("version").Str
	report := func(state string) object {
		return object{"state": state, "version": b.version, "targetVersion": target}
	}
	b.try("POST /v1/device/firmware/status", report("downloading"))
	if !f.download(b, manifest) {
		return
	}
	b.try("POST /v1/device/firmware/status", report("rebooting"))
	f.sleep(d.between(0, 20*time.Second))
	if b.rejects && target == newVersion {
		heard := b.send("POST /v1/device/firmware/status", report("rolled_back")).status == http.StatusOK
		f.note(func() { b.refused = heard })
		return
	}
	f.note(func() { b.version = target })
	b.send("POST /v1/device/firmware/status", report("verified"))
}

func (c *audit) checkRollout() {
	if c.fleet == nil {
		return
	}
	c.expect(len(c.fleet.rolloutIDs) == 1 && len(c.rollouts) == 1, onlyAllowedFirmware, "one request made the rollouts %v", c.fleet.rolloutIDs)
	for _, detail := range c.rollouts {
		state, counts, shown := detail.Get("rollout.state").Str, map[string]int64{}, map[string]int64{}
		c.saw("rollout", state)
		for _, assignment := range detail.Get("assignments").Array() {
			counts[assignment.Get("status").Str]++
			c.checkAssignment(state, assignment)
		}
		for status, count := range detail.Get("rollout.progress.counts").Map() {
			shown[status] = count.Int()
		}
		c.expect(maps.Equal(counts, shown), onlyAllowedFirmware, "the rollout counts %v, and has the assignments %v", shown, counts)
		c.expect(state != "running" || detail.Get("assignments.#").Int() == 2, onlyAllowedFirmware, "the rollout has forgotten a controller")
	}
}

func (c *audit) checkAssignment(state string, assignment gjson.Result) {
	status := assignment.Get("status").Str
	c.saw("assignment", status)
	for _, b := range c.fleet.boards {
		if b.id != assignment.Get("targetId").Str {
			continue
		}
		isTrue := map[string]bool{
			"succeeded": b.version == newVersion, "rolled_back": b.version == oldVersion || c.seemedRolledBack(b),
			"failed":  b.refused,
			"blocked": state == "paused" && b.version == oldVersion, "cancelled": state == "cancelled",
		}[status]
		c.expect(
			isTrue && b.inCohort,
			onlyAllowedFirmware,
			"%s runs %s, and is %s in a rollout that is %s",
			b.role,
			b.version,
			assignment.Get("[status,reasonCode]").Raw,
			state,
		)
	}
}

// seemedRolledBack is a stated limit: when the rollback was completed, the last word of the board, which may be old, was that it had stayed.
func (c *audit) seemedRolledBack(b *board) bool {
	var last gjson.Result
	for _, w := range c.table.past() {
		stored := gjson.ParseBytes(w.Data)
		switch id := stored.Get("id").Str; {
		case id == b.id && stored.Get("firmwarePolicy").Exists():
			last = stored
		case c.fleet.rolloutIDs[id] && stored.Get("state").Str == "rolled_back":
			policy := last.Get("firmwarePolicy")
			installs := slices.Contains([]string{"downloading", "rebooting"}, policy.Get("lastUpdateStatus").Str) &&
				policy.Get("targetVersion").Str == newVersion && w.at.Sub(policy.Get("lastUpdateAt").Time()) < updateTimeout
			return last.Get("status.firmwareVersion").Str == oldVersion && !installs
		}
	}
	return false
}

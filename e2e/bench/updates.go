package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/board"
	"agentcontroller/shared/model/device"
)

const (
	smallFleet, largeFleet    = 1000, 10_000
	fewReleases, manyReleases = 10, 1000
	madeAtOnce                = 8
)

type rolloutCost struct {
	reads, writes          int64
	offered, done, longest time.Duration
}

func (b *bench) measureUpdates() {
	small := b.measureRollout(smallFleet)
	large := b.measureRollout(largeFleet)
	fmt.Printf("\n%-44s %9d %9d %9s (target 12)\n", "a rollout over so many devices", smallFleet, largeFleet, "ratio")
	row := func(name string, few, many int64) {
		fmt.Printf("%-44s %9d %9d %9.1f\n", name, few, many, float64(many)/float64(few))
	}
	row("items read", small.reads, large.reads)
	row("items written", small.writes, large.writes)
	row("ms until every device has its offer", small.offered.Milliseconds(), large.offered.Milliseconds())
	row("ms until it is complete", small.done.Milliseconds(), large.done.Milliseconds())
	row("ms of the longest invocation, of 29000", small.longest.Milliseconds(), large.longest.Milliseconds())
	b.measureManifestPolls()
}

// as makes a timed call with these headers.
func (m *metered) as(headers map[string]string, method, path, body string) gjson.Result {
	began := time.Now()
	defer func() { m.took(time.Since(began)) }()
	return m.bench.as(headers).call(method, path, body)
}

func (m *metered) publish(version string) string {
	factory := map[string]string{"Authorization": "Bearer bench", "Content-Type": "application/octet-stream"}
	return m.as(factory, http.MethodPost, "/v1/factory/firmware/releases/upload?version="+version, "image "+version).Get("release.id").String()
}

// addFleet returns the headers of an owner, and those of each of their new devices.
func (m *metered) addFleet(size int) (owner map[string]string, devices []map[string]string) {
	user := m.as(nil, http.MethodPost, "/v1/users/dev", "")
	by := audit.Operator(user.Get("user.id").String())
	devices = make([]map[string]string, size)
	inParallel(size, func(i int) {
		ctx := context.Background()
		made, secret, err := m.gateway.Devices.Create(ctx, by, "Bench", "agent-controller", "", false)
		caller := must(m.gateway.Devices.Authenticate(ctx, must(made, err).ID, secret, device.Claimed))
		must(m.gateway.Devices.Heartbeat(ctx, caller, device.Report{"firmwareVersion": "0.1.0", "hardwareModel": board.Default}))
		devices[i] = map[string]string{"x-device-id": made.ID, "x-device-secret": secret}
	})
	return map[string]string{"Authorization": "Bearer " + user.Get("apiToken.secret").String()}, devices
}

func inParallel(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(madeAtOnce)
	for i := range count {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	must(0, group.Wait())
}

func (b *bench) measureRollout(size int) (cost rolloutCost) {
	m := b.startMetered(fmt.Sprint("rollout-", size))
	defer m.stop()
	owner, devices := m.addFleet(size)
	plan := fmt.Sprintf(`{"name":"Bench","targetKind":"firmware","releaseId":%q,"targetVersion":"1.0.0","cohort":{"percentage":100}}`, m.publish("1.0.0"))
	path := "/v1/release-rollouts/" + m.as(owner, http.MethodPost, "/v1/release-rollouts", plan).Get("rollout.id").String()
	act := func(action, status string) {
		rollout := m.as(owner, http.MethodPost, path+"/actions", fmt.Sprintf(`{"action":%q,"evidenceRef":"bench"}`, action)).Get("rollout")
		for rollout.Get("reconciling").Bool() {
			time.Sleep(settle)
			rollout = m.as(owner, http.MethodGet, path+"?limit=1", "").Get("rollout")
		}
		if rollout.Get("progress.counts."+status).Int() != int64(size) {
			panic("not every device is " + status + ": " + rollout.Raw)
		}
	}
	m.rest()
	began := time.Now()
	act("start", "queued")
	cost.offered = time.Since(began)
	for i := range devices {
		if !m.as(devices[i], http.MethodGet, "/v1/device/firmware", "").Get("install").Bool() {
			panic("a device was offered nothing")
		}
		m.as(devices[i], http.MethodPost, "/v1/device/firmware/status", `{"state":"installing","version":"0.1.0","targetVersion":"1.0.0"}`)
		m.as(devices[i], http.MethodPost, "/v1/device/firmware/status", `{"state":"verified","version":"1.0.0"}`)
	}
	act("complete", "succeeded")
	m.mu.Lock()
	defer m.mu.Unlock()
	cost.done = time.Since(began)
	cost.reads = m.reads.Load()
	cost.writes = m.writes.Load()
	cost.longest = m.longest
	return cost
}

func (b *bench) measureManifestPolls() {
	m := b.startMetered("manifests")
	defer m.stop()
	owner, devices := m.addFleet(1)
	m.as(owner, http.MethodPut, "/v1/devices/"+devices[0]["x-device-id"]+"/firmware-policy", `{"updateMode":"automatic"}`)
	for count := 1; count <= manyReleases; count++ {
		version := fmt.Sprintf("1.%d.0", count)
		m.publish(version)
		if count != fewReleases && count != manyReleases {
			continue
		}
		m.as(devices[0], http.MethodPost, "/v1/device/heartbeat", "")
		m.rest()
		times := make([]time.Duration, polls)
		for i := range times {
			began := time.Now()
			offer := m.as(devices[0], http.MethodGet, "/v1/device/firmware", "")
			times[i] = time.Since(began)
			if offer.Get("manifest.version").String() != version {
				panic("the poll did not offer the latest: " + offer.Raw)
			}
		}
		slices.Sort(times)
		fmt.Printf("%-44s %6.2f ms, %.1f items read, %.1f written\n", fmt.Sprintf("a manifest poll, with %d releases", count),
			times[polls/2].Seconds()*1000, float64(m.reads.Load())/polls, float64(m.writes.Load())/polls)
	}
}

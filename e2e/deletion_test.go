package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/sqltable"
)

var countedLimits = []string{"USER_WRITE_RATE_LIMIT=9999", "DEVICE_WRITE_RATE_LIMIT=9999", "CONNECTOR_WRITE_RATE_LIMIT=9999", "DEVICE_HEARTBEAT_RATE_LIMIT=9999"}

func (c caller) deleteAccount() reply {
	return c.post("/v1/account/deletion", object{"accountId": c.id})
}

// export reads every page, and returns the records by key and the files by path.
func (c caller) export() (records map[string]gjson.Result, files map[string]string) {
	records, files = map[string]gjson.Result{}, map[string]string{}
	for cursor, first := "", true; first || cursor != ""; first = false {
		page := c.get("/v1/account/export?cursor=" + cursor).is(200)
		for _, record := range page.get("records").Array() {
			records[record.Get("key").String()] = record
		}
		for _, file := range page.get("files").Array() {
			link := file.Get("url").String()
			if strings.HasPrefix(link, "/") {
				link = c.url + link
			}
			response := must(http.DefaultClient.Do(must(http.NewRequestWithContext(c.t.Context(), http.MethodGet, link, nil))))
			content := must(io.ReadAll(response.Body))
			require.NoError(c.t, response.Body.Close())
			require.Len(c.t, content, int(file.Get("sizeBytes").Int()))
			files[file.Get("path").String()] = string(content)
		}
		cursor = page.text("nextCursor")
	}
	return records, files
}

// awaitPass returns once a deletion has nothing more to do for now.
func (w *world) awaitPass(userID string) (ended bool) {
	until(w.t, "the pass is over", func() bool {
		job, err := w.gateway.Table.Get(context.Background(), table.Key{Partition: "erasure#" + userID, Sort: "self"})
		ended = err != nil
		return ended || job.Due.At.After(w.clock.Now())
	})
	return ended
}

func (w *world) finishDeletion(userID string) {
	for _, wait := range []time.Duration{5 * time.Minute, time.Hour} {
		require.False(w.t, w.awaitPass(userID))
		w.clock.Advance(wait)
		require.NoError(w.t, w.gateway.Health.Tick(context.Background()))
	}
	require.True(w.t, w.awaitPass(userID))
}

func TestADeletedAccountLeavesNoRowFileOrCredential(t *testing.T) {
	p := newPlantedWorld(t, countedLimits...)
	neighbour := p.nobody.signUp("second")
	neighbour.addDevice("agent-controller", "", "")
	neighbour.uploadAtOnce("image", fixture(t, "screenshot.png")).is(201)
	neighbours := p.table.rows(t)
	for key, row := range neighbours {
		if !strings.Contains(key.Partition+row, neighbour.id) || strings.HasPrefix(key.Partition, "rate#") {
			delete(neighbours, key)
		}
	}
	h, unit := p.plant().furnish()
	owner, agent, console := p.owner, p.mainAgent(), p.owner.subscribe("/v1")
	link, code := owner.post("/v1/sign-in-links", nil).is(201).text("code"), owner.connectCode("")

	owner.post("/v1/account/deletion", nil).fails(400, "invalid_request")
	owner.post("/v1/account/deletion", object{"accountId": neighbour.id}).fails(409, "wrong_account")
	assert.Equal(t, owner.id, owner.deleteAccount().is(202).text("deletion.accountId"))

	owner.deleteAccount().fails(401, "invalid_token")
	p.desk.get("/v1/device/display").is(401)
	h.connector.post("/v1/connectors/ticket", nil).is(401)
	agent.ask("linear").is(401)
	p.nobody.post("/v1/sessions", object{"code": link, "clientRequestId": "too-late-by-now"}).is(404, 410)
	p.nobody.post("/v1/connectors/enroll", object{"code": code, "protocolVersion": 2}).is(404, 410)
	_, err := p.gateway.Accounts.CreateToken(t.Context(), audit.Gateway(owner.id), "From the operator", nil)
	refusal, _ := fault.As(err)
	assert.Equal(t, "account_deleted", refusal.Code)
	until(t, "the console's socket closes", console.hasEnded)
	require.Error(t, <-p.ended, "the connector stops for good")
	unit.get("/v1/device/display").fails(409, "device_transfer_pending")

	p.awaitPass(owner.id)
	assert.Empty(t, must(p.gateway.Blobs.List(t.Context(), owner.id, "", 1)))
	left := p.table.rows(t)
	for key, row := range left {
		assert.NotContains(t, row, planted, "after the first pass, in %v", key)
	}
	for key, row := range neighbours {
		assert.Equal(t, row, left[key], key)
	}
	// A signed link lets a file in late.
	require.NoError(t, p.gateway.Blobs.Put(t.Context(), owner.id+"/media/late", []byte(planted)))
	p.finishDeletion(owner.id)
	assert.Empty(t, must(p.gateway.Blobs.List(t.Context(), owner.id, "", 1)))
	if store, embedded := p.table.Table.(*sqltable.Table); embedded {
		require.NoError(t, store.Sweep(t.Context(), p.clock.Now()))
		var stored string
		for _, file := range must(filepath.Glob(filepath.Join(p.dataDir, "table.db*"))) {
			stored += string(must(os.ReadFile(file)))
		}
		assert.Positive(t, strings.Count(stored, neighbour.id))
		assert.Zero(t, strings.Count(stored, planted), "in freed pages or the log")
	}

	assert.Contains(t, p.table.rows(t)[table.Key{Partition: unit.id, Sort: "self"}], `"userId":"",`, "a unit from the factory can be claimed again")
	_, files := neighbour.export()
	assert.Len(t, files, 1)
	neighbour.deleteAccount().is(202)
	p.finishDeletion(neighbour.id)
	assert.Empty(t, accountRows(p.table.rows(t)))
	assert.NotEqual(t, owner.id, p.nobody.signUp("first").id)
}

// accountRows leaves out what belongs to the gateway or the factory.
func accountRows(rows map[table.Key]string) (left []string) {
	for key, row := range rows {
		kind, _, _ := strings.Cut(key.Partition, "#")
		unclaimed := kind == "claimcode" || (strings.HasPrefix(kind, "dev_") && strings.Contains(row, `"userId":"",`))
		if !unclaimed && !slices.Contains([]string{"format", "vapid", "liveness"}, kind) && key.Partition != "audit#" {
			left = append(left, fmt.Sprint(key, row))
		}
	}
	return left
}

func TestADeletionIsTakenUpAgainAfterAnyFailedWrite(t *testing.T) {
	embeddedOnly(t)
	p := newPlantedWorld(t)
	l := p.enrolLaptop(2)
	together(8, func(int) reply {
		for range 20 {
			l.desk.with("Prefer", "respond-async").submit(prompt("later"), object{"deliverWithinSeconds": 86400})
		}
		return reply{}
	})
	// Every third commit that deletes fails, in turn before and after it lands.
	var commits, failures atomic.Int64
	p.table.failWith(func(writes []table.Write, land func() error) error {
		if !slices.ContainsFunc(writes, func(w table.Write) bool { return w.Op == table.Delete }) || commits.Add(1)%3 != 1 {
			return land()
		}
		if failures.Add(1)%2 == 0 {
			_ = land()
		}
		return context.Canceled // which the world does not take for a fault
	})
	p.owner.deleteAccount().fails(500, "internal_error") // its own commit is the first
	p.owner.deleteAccount().is(202)
	until(t, "nothing is left", func() bool {
		p.clock.Advance(5 * time.Minute)
		require.NoError(t, p.gateway.Health.Tick(t.Context()))
		return len(accountRows(p.table.rows(t))) == 0
	})
	assert.Greater(t, failures.Load(), int64(5))
}

func TestAnExportHasEveryWordAndNoSecret(t *testing.T) {
	embeddedOnly(t)
	p := newPlantedWorld(t).plant()
	neighbour := p.addHousehold("second")
	h, _ := p.furnish()
	together(8, func(int) reply { // more than one page
		for range 20 {
			h.device.intend(object{"type": "terminal_input", "terminalId": "1", "data": "ls"}).is(403)
		}
		return reply{}
	})
	p.switchOff()
	before := p.table.rows(t)
	records, files := p.owner.export()

	// Whatever holds the owner's words is there, but for work in progress and copies.
	for key, row := range before {
		kind, _, _ := strings.Cut(key.Partition, "#")
		if strings.Contains(row, planted) && !slices.Contains([]string{"receipt", "uses", "events", "pendingcards", "uploads"}, kind) && !strings.HasPrefix(key.Sort, "card#") {
			assert.Contains(t, records, key.Partition+"/"+key.Sort, row)
		}
	}
	kinds, all := map[string]int{}, ""
	for _, record := range records {
		kinds[record.Get("kind").String()]++
		all += record.Raw
	}
	for _, kind := range strings.Fields(`account token signInLink login connector connectSession environment project thread blocker device layout handover command macroRun macro action
		media mediaJob upload handoff connection card toolCall part schedule scheduleRun rollout notification delivery audit counters`) {
		assert.NotZero(t, kinds[kind], kind)
	}
	for _, id := range p.owner.get("/v1/commands?limit=1000").texts("commands.#.id") {
		assert.Contains(t, records, id+"/self")
	}
	assert.Equal(t, "notes", files["parts/"+h.ids["{partId}"]])
	assert.True(t, slices.ContainsFunc(slices.Collect(maps.Values(files)), func(content string) bool { return strings.Contains(content, p.long) }), "a long prompt is whole")
	assert.NotContains(t, all, neighbour.owner.id)
	assert.NotRegexp(t, `"sealed\w*":`, all)
	for _, secret := range []string{strings.TrimPrefix(p.owner.headers["Authorization"], "Bearer "), p.desk.headers["x-device-secret"], p.hook.text("secret"), strings.Split(h.connector.headers["Authorization"], ".")[1]} {
		assert.NotContains(t, all, secret)
		assert.NotContains(t, all, ident.Hash(secret))
	}
	assert.Contains(t, p.owner.get("/v1/audit").texts("events.#.action"), "account.exported")

	for _, cursor := range []string{"!", `{"p":[{"h":-1}]}`, `[]`} {
		p.owner.get("/v1/account/export?cursor="+base64.RawURLEncoding.EncodeToString([]byte(cursor))).fails(400, "invalid_request")
	}
	theirs := neighbour.owner.get("/v1/account/export?cursor=" + p.owner.get("/v1/account/export").text("nextCursor")).is(200)
	assert.NotContains(t, theirs.body, p.owner.id, "a cursor names no account")
}

func TestUpOutlivesItsAccountAndStartsAfresh(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	up, owner := m.startDemo()
	owner.id = owner.get("/v1/session").is(200).text("user.id")
	owner.deleteAccount().is(202)
	up.Prints(`has been revoked`)
	owner.get("/v1/session").is(401)
	up.Kill()

	up, _ = m.startGateway("up", "--demo")
	up.Prints(`Ready\.`)
	m.start("send", "ECHO anew").Exits(0).Prints("anew")
}

func TestAJWTFromBeforeADeletionSignsNobodyUp(t *testing.T) {
	i := newIssuer(t)
	w := newWorld(t, i.settings("ALLOWED_EMAILS=*")...)
	ann := i.holder(w, "ann")
	ann.id = ann.accountID()
	ann.deleteAccount().is(202)
	ann.deleteAccount().fails(401, "invalid_token")
	w.finishDeletion(ann.id)
	ann.get("/v1/session").fails(401, "invalid_token")
	left := must(w.gateway.Table.Query(t.Context(), table.Query{Partition: account.Identity{Issuer: i.Issuer(), Subject: "ann"}.Key().Partition}))
	require.Len(t, left.Items, 1)
	assert.NotContains(t, string(left.Items[0].Data), ann.id)
	assert.NotContains(t, string(left.Items[0].Data), "ann")

	again := i.holder(w, "ann")
	assert.NotEqual(t, ann.id, again.accountID())
	ann.get("/v1/session").fails(401, "invalid_token")
}

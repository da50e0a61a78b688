package privacy_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/sqltable"
)

func finishDeletion(w *rig.World, userID string) {
	for _, wait := range []time.Duration{5 * time.Minute, time.Hour} {
		require.False(w.T, w.AwaitPass(userID))
		w.Clock.Advance(wait)
		require.NoError(w.T, w.Gateway.Health.Tick(context.Background()))
	}
	require.True(w.T, w.AwaitPass(userID))
}

func TestADeletedAccountLeavesNoRowFileOrCredential(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := rig.NewPlantedWorld(t, rig.CountedLimits...)
		neighbour := p.Nobody.SignUp("second")
		neighbour.AddDevice("agent-controller", "", "")
		neighbour.UploadAtOnce("image", rig.MediaFixture(t, "screenshot.png")).Is(201)
		neighbours := p.Table.Rows(t)
		for key, row := range neighbours {
			if !strings.Contains(key.Partition+row, neighbour.ID) || strings.HasPrefix(key.Partition, "rate#") {
				delete(neighbours, key)
			}
		}
		h, unit := p.Plant().Furnish()
		owner, agent, console := p.Owner, p.MainAgent(), p.Owner.Subscribe("/v1")
		link, code := owner.Post("/v1/sign-in-links", nil).Is(201).Text("code"), owner.ConnectCode("")

		owner.Post("/v1/account/deletion", nil).Fails(400, "invalid_request")
		owner.Post("/v1/account/deletion", object{"accountId": neighbour.ID}).Fails(409, "wrong_account")
		assert.Equal(t, owner.ID, owner.DeleteAccount().Is(202).Text("deletion.accountId"))

		owner.DeleteAccount().Fails(401, "invalid_token")
		p.Desk.Get("/v1/device/display").Is(401)
		h.Connector.Post("/v1/connectors/ticket", nil).Is(401)
		agent.Ask("linear").Is(401)
		p.Nobody.Post("/v1/sessions", object{"code": link, "clientRequestId": "too-late-by-now"}).Is(404, 410)
		p.Nobody.Post("/v1/connectors/enroll", object{"code": code, "protocolVersion": 2}).Is(404, 410)
		_, err := p.Gateway.Accounts.CreateToken(t.Context(), audit.Gateway(owner.ID), "From the operator", nil)
		refusal, _ := fault.As(err)
		assert.Equal(t, "account_deleted", refusal.Code)
		rig.Until(t, "the console's socket closes", console.HasEnded)
		require.Error(t, <-p.Ended, "the connector stops for good")
		unit.Get("/v1/device/display").Fails(409, "device_transfer_pending")

		p.AwaitPass(owner.ID)
		assert.Empty(t, rig.Must(p.Gateway.Blobs.List(t.Context(), owner.ID, "", 1)))
		left := p.Table.Rows(t)
		for key, row := range left {
			assert.NotContains(t, row, rig.PlantedWord, "after the first pass, in %v", key)
		}
		for key, row := range neighbours {
			assert.Equal(t, row, left[key], key)
		}
		// A signed link lets a file in late.
		require.NoError(t, p.Gateway.Blobs.Put(t.Context(), owner.ID+"/media/late", []byte(rig.PlantedWord)))
		finishDeletion(p.World, owner.ID)
		assert.Empty(t, rig.Must(p.Gateway.Blobs.List(t.Context(), owner.ID, "", 1)))
		if store, embedded := p.Table.Table.(*sqltable.Table); embedded {
			require.NoError(t, store.Sweep(t.Context(), p.Clock.Now()))
			var stored string
			for _, file := range rig.Must(filepath.Glob(filepath.Join(p.DataDir, "table.db*"))) {
				stored += string(rig.Must(os.ReadFile(file)))
			}
			assert.Positive(t, strings.Count(stored, neighbour.ID))
			assert.Zero(t, strings.Count(stored, rig.PlantedWord), "in freed pages or the log")
		}

		assert.Contains(t, p.Table.Rows(t)[table.Key{Partition: unit.ID, Sort: "self"}], `"userId":"",`, "a unit from the factory can be claimed again")
		_, files := neighbour.Export()
		assert.Len(t, files, 1)
		neighbour.DeleteAccount().Is(202)
		finishDeletion(p.World, neighbour.ID)
		assert.Empty(t, accountRows(p.Table.Rows(t)))
		assert.NotEqual(t, owner.ID, p.Nobody.SignUp("first").ID)
	})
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
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		p := rig.NewPlantedWorld(t)
		l := p.EnrolLaptop(2)
		rig.Together(8, func(int) rig.Reply {
			for range 20 {
				l.Desk.With("Prefer", "respond-async").Submit(rig.Prompt("later"), object{"deliverWithinSeconds": 86400})
			}
			return rig.Reply{}
		})
		// Every third commit that deletes fails, in turn before and after it lands.
		var commits, failures atomic.Int64
		failWith(p.Table, func(writes []table.Write, land func() error) error {
			if !slices.ContainsFunc(writes, func(w table.Write) bool { return w.Op == table.Delete }) || commits.Add(1)%3 != 1 {
				return land()
			}
			if failures.Add(1)%2 == 0 {
				_ = land()
			}
			return context.Canceled // which the world does not take for a fault
		})
		p.Owner.DeleteAccount().Fails(500, "internal_error") // its own commit is the first
		p.Owner.DeleteAccount().Is(202)
		rig.Until(t, "nothing is left", func() bool {
			p.Clock.Advance(5 * time.Minute)
			require.NoError(t, p.Gateway.Health.Tick(t.Context()))
			return len(accountRows(p.Table.Rows(t))) == 0
		})
		assert.Greater(t, failures.Load(), int64(5))
	})
}

func TestAnExportHasEveryWordAndNoSecret(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		p := rig.NewPlantedWorld(t).Plant()
		neighbour := p.AddHousehold("second")
		h, _ := p.Furnish()
		rig.Together(8, func(int) rig.Reply { // more than one page
			for range 20 {
				h.Device.Intend(object{"type": "terminal_input", "terminalId": "1", "data": "ls"}).Is(403)
			}
			return rig.Reply{}
		})
		p.SwitchOff()
		before := p.Table.Rows(t)
		records, files := p.Owner.Export()

		// Whatever holds the owner's words is there, but for work in progress and copies.
		for key, row := range before {
			kind, _, _ := strings.Cut(key.Partition, "#")
			if strings.Contains(row, rig.PlantedWord) && !slices.Contains([]string{"receipt", "uses", "events", "pendingcards", "uploads"}, kind) &&
				!strings.HasPrefix(key.Sort, "card#") {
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
		for _, id := range p.Owner.Get("/v1/commands?limit=1000").Texts("commands.#.id") {
			assert.Contains(t, records, id+"/self")
		}
		assert.Equal(t, "notes", files["parts/"+h.IDs["{partId}"]])
		assert.True(
			t,
			slices.ContainsFunc(slices.Collect(maps.Values(files)), func(content string) bool { return strings.Contains(content, p.Long) }),
			"a long prompt is whole",
		)
		assert.NotContains(t, all, neighbour.Owner.ID)
		assert.NotRegexp(t, `"sealed\w*":`, all)
		for _, secret := range []string{strings.TrimPrefix(p.Owner.Headers["Authorization"], "Bearer "), p.Desk.Headers["x-device-secret"], p.Hook.Text("secret"), strings.Split(h.Connector.Headers["Authorization"], ".")[1]} {
			assert.NotContains(t, all, secret)
			assert.NotContains(t, all, ident.Hash(secret))
		}
		assert.Contains(t, p.Owner.Get("/v1/audit").Texts("events.#.action"), "account.exported")

		for _, cursor := range []string{"!", `{"p":[{"h":-1}]}`, `[]`} {
			p.Owner.Get("/v1/account/export?cursor="+base64.RawURLEncoding.EncodeToString([]byte(cursor))).Fails(400, "invalid_request")
		}
		theirs := neighbour.Owner.Get("/v1/account/export?cursor=" + p.Owner.Get("/v1/account/export").Text("nextCursor")).Is(200)
		assert.NotContains(t, theirs.Body, p.Owner.ID, "a cursor names no account")
	})
}

func TestAJWTFromBeforeADeletionSignsNobodyUp(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		i := rig.NewIssuer(t)
		w := rig.NewWorld(t, i.Settings("ALLOWED_EMAILS=*")...)
		ann := i.Holder(w, "ann")
		ann.ID = ann.AccountID()
		ann.DeleteAccount().Is(202)
		ann.DeleteAccount().Fails(401, "invalid_token")
		finishDeletion(w, ann.ID)
		ann.Get("/v1/session").Fails(401, "invalid_token")
		left := rig.Must(w.Gateway.Table.Query(t.Context(), table.Query{Partition: account.Identity{Issuer: i.Issuer(), Subject: "ann"}.Key().Partition}))
		require.Len(t, left.Items, 1)
		assert.NotContains(t, string(left.Items[0].Data), ann.ID)
		assert.NotContains(t, string(left.Items[0].Data), "ann")

		again := i.Holder(w, "ann")
		assert.NotEqual(t, ann.ID, again.AccountID())
		ann.Get("/v1/session").Fails(401, "invalid_token")
	})
}

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/infra/catalog"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/sqltable"
)

const sealedToken = "token-of-a-direct-t3"

// pairedAtOnce stands in for a T3 that takes any token.
type pairedAtOnce struct{}

func (pairedAtOnce) Changed() {}

func (pairedAtOnce) Pair(_ context.Context, offer machines.DirectOffer) (machines.DirectOffer, error) {
	return offer, nil
}

// With WRITE_FORMAT=1 this writes the folder of a new format version.
func TestWriteTheFolderOfThisFormat(t *testing.T) {
	if os.Getenv("WRITE_FORMAT") == "" {
		t.Skip("only for a new format")
	}
	dir, data := fmt.Sprint("testdata/format-", core.FormatVersion), t.TempDir()
	require.NoDirExists(t, dir)
	var stored storedFormat
	var p *rig.PlantedWorld
	var h rig.Household
	var lasting map[table.Key]string
	require.True(t, t.Run("live", func(t *testing.T) {
		p = rig.NewPlantedWorldIn(t, data, rig.CountedLimits...)
		h, stored = holdEveryKind(p.Plant())
		lasting = p.Table.Rows(t)
	}))
	text := keepOneOfEachKind(t, filepath.Join(data, wiring.TableFile), p.Table.Last, lasting)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "data"), os.DirFS(data)))
	save := func() {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "expected.json"), rig.Must(json.MarshalIndent(stored, "", " ")), 0o600))
	}
	save()
	w, _ := openFormat(t, dir)
	noteReads(w, &stored, h, p.ID, text)
	save()
}

func holdEveryKind(p *rig.PlantedWorld) (rig.Household, storedFormat) {
	t, owner := p.T, p.Owner
	h, _ := p.Furnish()
	agent := p.MainAgent()
	agent.Post("/v1/agent/notify", object{"text": "Done", "deliveryKey": "done"}).Is(200)
	job := agent.StartJob("echo built")
	approveJob(p.Laptop, job)
	awaitJob(p.Laptop, job, "succeeded")
	guarded := rig.NewGuardedServer(t)
	notes := owner.ConnectTo(guarded.URL+"/mcp", rig.WithOAuth)
	notes.SignIn(guarded)
	owner.ConnectTo(rig.NewWiki(t).URL).Permit("add_page", "allowed")
	owner.Post(p.ThreadPath(sim.MainThread)+"/watch", nil).Is(200)
	owner.Get(p.ThreadPath(sim.MainThread) + "/messages").Is(200)
	owner.Put("/v1/t3/environments/"+h.IDs["{environmentId}"]+"/catalogue", object{"providers": []object{{"instanceId": "codex", "models": []object{{"slug": "any"}}}}}).
		Is(200)
	owner.Subscribe("/v1")
	owner.FollowSSE("/v1/events", "").Await("connected", "")
	owner.Do("DELETE", "/v1/actions/"+owner.SavePrompt("Short-lived"), nil).Is(200)
	owner.AwaitStatus(p.Desk.Submit(rig.Prompt("EXPIRED")), "failed")
	owner.Do("DELETE", p.ThreadPath(sim.FullAccessThread), nil).Is(200, 202)

	p.ReleaseImage("1.0.0", "the old image", "")
	h.IDs["{releaseId}"] = p.ReleaseImage("1.1.0", "the new image", "")
	owner.SetUpdates(owner.AddBoard("Desk", "1.0.0"), object{"updateMode": "automatic"}).Is(200)
	owner.DraftRollout(h.IDs["{releaseId}"], "1.1.0", nil).Act("start").Is(200)
	for range 21 { // a fleet that is counted in the background, and a history that is tallied
		owner.Post("/v1/devices", object{"label": "Spare"}).Is(201)
	}
	p.Clock.Advance(time.Minute)
	p.Desk.Get("/v1/device/display").Is(200)
	owner.Summary()

	p.Gateway.Machines.Direct = pairedAtOnce{}
	p.Nobody.SignUp(account.DefaultSubject).Post("/v1/t3/environments", object{"baseUrl": "https://t3.example", "accessToken": sealedToken}).Is(201)
	archived := p.AddHousehold("archivist")
	archived.Owner.Post("/v1/t3/environments/"+archived.IDs["{environmentId}"]+"/archive", nil).Is(200)
	leaver := p.Nobody.SignUp("leaver")
	leaver.DeleteAccount().Is(202)
	p.AwaitPass(leaver.ID)

	stored := storedFormat{Owner: owner.Headers, Device: p.Desk.Headers, Connector: h.Connector.Headers, Waiting: "Run this when you wake", Deleting: leaver.ID}
	h.Device.With("Prefer", "respond-async").Submit(rig.Prompt(stored.Waiting), object{"threadId": "another-thread", "deliverWithinSeconds": 86400})
	p.Desk.Submit(rig.Prompt("APPROVE"))
	p.AwaitCard("providerApprovals")
	p.SwitchOff()
	require.NoError(t, table.Update(t.Context(), p.Table, func(tx *table.Tx) error {
		tx.Put(notification.Trim{UserID: owner.ID, Cursor: "1", DueAt: p.Gateway.Now()},
			notification.ReportedReply{EnvironmentID: p.ID, ThreadID: "another-thread", Digest: "0", At: p.Gateway.Now()})
		return nil
	}))
	require.NoError(t, p.Gateway.Health.Tick(t.Context()))
	stored.Now = p.Clock.Now()
	return h, stored
}

var leadingWord = regexp.MustCompile(`^[a-z]+(#|_|$)`)

func kindOfKey(key table.Key) string {
	return leadingWord.FindString(key.Partition) + "/" + leadingWord.FindString(key.Sort)
}

// keepOneOfEachKind puts back a row of each kind that lasts only a moment, as a crash might leave it. It returns all stored text.
func keepOneOfEachKind(t *testing.T, file string, written map[table.Key]table.Item, lasting map[table.Key]string) (text string) {
	store := rig.Must(sqltable.Open(file))
	defer store.Close()
	var kinds []string
	for key := range lasting {
		if _, err := store.Get(t.Context(), key); err == nil {
			kinds, text = append(kinds, kindOfKey(key)), text+lasting[key]
		}
	}
	for key, item := range written {
		if !slices.Contains(kinds, kindOfKey(key)) {
			kinds = append(kinds, kindOfKey(key))
			require.NoError(t, store.Commit(t.Context(), []table.Write{{Item: item}}))
		}
	}
	slices.Sort(kinds)
	t.Log("kinds:", slices.Compact(kinds))
	return text
}

// noteReads keeps, of each reply, only what is stored: a later release may word the rest anew.
func noteReads(w *rig.World, stored *storedFormat, h rig.Household, laptopID, storedText string) {
	stored.Reads, stored.Files = map[string]map[string]string{}, map[string]string{}
	var note func(path, place string, value gjson.Result)
	note = func(path, place string, value gjson.Result) {
		if value.Type == gjson.String && len(value.Str) > 3 && strings.Contains(storedText, value.Raw) {
			stored.Reads[path][place[1:]] = value.Str
		}
		if value.IsObject() || value.IsArray() {
			value.ForEach(func(key, child gjson.Result) bool {
				note(path, place+"."+gjson.Escape(key.String()), child)
				return !value.IsArray() || key.Int() < 19
			})
		}
	}
	// These are not records, or are changed by being read.
	apart := regexp.MustCompile(`/(events|content|app|export|diagnostics|observability|liveness|remote-access|audit|catalog|display|support)\b`)
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			pattern, isRead := strings.CutPrefix(route.Pattern, "GET ")
			if !isRead || !slices.Contains([]httpapi.Caller{httpapi.Owner, httpapi.Device, httpapi.Factory}, route.Caller) ||
				(apart.MatchString(pattern) && !strings.HasPrefix(pattern, "/v1/commands/")) {
				continue
			}
			path := rig.PathParameter.ReplaceAllStringFunc(
				strings.Replace(pattern, "uploads/{sessionId}", "uploads/{uploadId}", 1),
				func(name string) string { return h.IDs[name] },
			)
			for _, path := range []string{path, strings.NewReplacer(h.IDs["{environmentId}"], laptopID, h.IDs["{threadId}"], sim.MainThread).Replace(path)} {
				if got := readStored(w, *stored, path); got.Status == 200 {
					stored.Reads[path] = map[string]string{}
					note(path, "", gjson.Parse(got.Body))
				}
			}
		}
	}
	_, files := w.Owner.Export()
	for path, content := range files {
		stored.Files[path] = ident.Hash(content)
	}
}

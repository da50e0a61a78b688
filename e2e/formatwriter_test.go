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
	var p *plantedWorld
	var h household
	var lasting map[table.Key]string
	require.True(t, t.Run("live", func(t *testing.T) {
		p = newPlantedWorldIn(t, data, countedLimits...)
		h, stored = p.plant().holdEveryKind()
		lasting = p.table.rows(t)
	}))
	text := keepOneOfEachKind(t, filepath.Join(data, wiring.TableFile), p.table.last, lasting)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "data"), os.DirFS(data)))
	save := func() {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "expected.json"), must(json.MarshalIndent(stored, "", " ")), 0o600))
	}
	save()
	w, _ := openFormat(t, dir)
	w.noteReads(&stored, h, p.id, text)
	save()
}

func (p *plantedWorld) holdEveryKind() (household, storedFormat) {
	t, owner := p.t, p.owner
	h, _ := p.furnish()
	agent := p.mainAgent()
	agent.post("/v1/agent/notify", object{"text": "Done", "deliveryKey": "done"}).is(200)
	job := agent.startJob("echo built")
	p.approveJob(job)
	p.awaitJob(job, "succeeded")
	guarded := newGuardedServer(t)
	notes := owner.connectTo(guarded.url+"/mcp", withOAuth)
	notes.signIn(guarded)
	owner.connectTo(newWiki(t).url).permit("add_page", "allowed")
	owner.post(p.threadPath(sim.MainThread)+"/watch", nil).is(200)
	owner.get(p.threadPath(sim.MainThread) + "/messages").is(200)
	owner.put("/v1/t3/environments/"+h.ids["{environmentId}"]+"/catalogue", object{"providers": []object{{"instanceId": "codex", "models": []object{{"slug": "any"}}}}}).is(200)
	owner.subscribe("/v1")
	owner.followSSE("/v1/events", "").await("connected", "")
	owner.do("DELETE", "/v1/actions/"+owner.savePrompt("Short-lived"), nil).is(200)
	owner.awaitStatus(p.desk.submit(prompt("EXPIRED")), "failed")
	owner.do("DELETE", p.threadPath(sim.FullAccessThread), nil).is(200, 202)

	p.releaseImage("1.0.0", "the old image", "")
	h.ids["{releaseId}"] = p.releaseImage("1.1.0", "the new image", "")
	owner.setUpdates(owner.addBoard("Desk", "1.0.0"), object{"updateMode": "automatic"}).is(200)
	owner.draftRollout(h.ids["{releaseId}"], "1.1.0", nil).act("start").is(200)
	for range 21 { // a fleet that is counted in the background, and a history that is tallied
		owner.post("/v1/devices", object{"label": "Spare"}).is(201)
	}
	p.clock.Advance(time.Minute)
	p.desk.get("/v1/device/display").is(200)
	owner.summary()

	p.gateway.Machines.Direct = pairedAtOnce{}
	p.nobody.signUp(account.DefaultSubject).post("/v1/t3/environments", object{"baseUrl": "https://t3.example", "accessToken": sealedToken}).is(201)
	archived := p.addHousehold("archivist")
	archived.owner.post("/v1/t3/environments/"+archived.ids["{environmentId}"]+"/archive", nil).is(200)
	leaver := p.nobody.signUp("leaver")
	leaver.deleteAccount().is(202)
	p.awaitPass(leaver.id)

	stored := storedFormat{Owner: owner.headers, Device: p.desk.headers, Connector: h.connector.headers, Waiting: "Run this when you wake", Deleting: leaver.id}
	h.device.with("Prefer", "respond-async").submit(prompt(stored.Waiting), object{"threadId": "another-thread", "deliverWithinSeconds": 86400})
	p.desk.submit(prompt("APPROVE"))
	p.awaitCard("providerApprovals")
	p.switchOff()
	require.NoError(t, table.Update(t.Context(), p.table, func(tx *table.Tx) error {
		tx.Put(notification.Trim{UserID: owner.id, Cursor: "1", DueAt: p.gateway.Now()},
			notification.ReportedReply{EnvironmentID: p.id, ThreadID: "another-thread", Digest: "0", At: p.gateway.Now()})
		return nil
	}))
	require.NoError(t, p.gateway.Health.Tick(t.Context()))
	stored.Now = p.clock.Now()
	return h, stored
}

var leadingWord = regexp.MustCompile(`^[a-z]+(#|_|$)`)

func kindOfKey(key table.Key) string {
	return leadingWord.FindString(key.Partition) + "/" + leadingWord.FindString(key.Sort)
}

// keepOneOfEachKind puts back a row of each kind that lasts only a moment, as a crash might leave it. It returns all stored text.
func keepOneOfEachKind(t *testing.T, file string, written map[table.Key]table.Item, lasting map[table.Key]string) (text string) {
	store := must(sqltable.Open(file))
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
func (w *world) noteReads(stored *storedFormat, h household, laptopID, storedText string) {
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
			path := pathParameter.ReplaceAllStringFunc(strings.Replace(pattern, "uploads/{sessionId}", "uploads/{uploadId}", 1), func(name string) string { return h.ids[name] })
			for _, path := range []string{path, strings.NewReplacer(h.ids["{environmentId}"], laptopID, h.ids["{threadId}"], sim.MainThread).Replace(path)} {
				if got := w.readStored(*stored, path); got.status == 200 {
					stored.Reads[path] = map[string]string{}
					note(path, "", gjson.Parse(got.body))
				}
			}
		}
	}
	_, files := w.owner.export()
	for path, content := range files {
		stored.Files[path] = ident.Hash(content)
	}
}

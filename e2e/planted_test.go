package e2e

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/ratelimit"
)

// planted has the form of one of the gateway's own words, which is the hardest to tell apart.
const planted = "canary"

// rememberingTable remembers every key that is written, since a table cannot be scanned.
type rememberingTable struct {
	table.Table
	mu   sync.Mutex
	last map[table.Key]table.Item
	// fault may fail a commit, before or after it lands.
	fault func(writes []table.Write, land func() error) error
}

func (w *rememberingTable) Commit(ctx context.Context, writes []table.Write) error {
	w.mu.Lock()
	for _, write := range writes {
		if write.Op == table.Put {
			w.last[write.Item.Key] = write.Item
		}
	}
	fault := w.fault
	w.mu.Unlock()
	if fault != nil {
		return fault(writes, func() error { return w.Table.Commit(ctx, writes) })
	}
	return w.Table.Commit(ctx, writes)
}

func (w *rememberingTable) Count(ctx context.Context, key table.Key, expiresAt time.Time) (int64, error) {
	w.mu.Lock()
	w.last[key] = table.Item{Key: key, Data: []byte("1"), ExpiresAt: expiresAt}
	w.mu.Unlock()
	return w.Table.Count(ctx, key, expiresAt)
}

func (w *rememberingTable) failWith(fault func([]table.Write, func() error) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
}

// rows reads all that is stored now, as text by key.
func (w *rememberingTable) rows(t *testing.T) map[table.Key]string {
	w.mu.Lock()
	keys := slices.Collect(maps.Keys(w.last))
	w.mu.Unlock()
	rows := map[table.Key]string{}
	for _, key := range keys {
		if item, err := w.Get(context.Background(), key); !errors.Is(err, table.ErrNotFound) {
			require.NoError(t, err)
			rows[key] = string(item.Data)
		}
	}
	return rows
}

// plantedWorld has an account with the planted word in every kind of record.
type plantedWorld struct {
	*laptop
	table *rememberingTable
	hook  reply
	long  string
}

func newPlantedWorld(t *testing.T, environ ...string) *plantedWorld {
	parallel(t)
	return newPlantedWorldIn(t, t.TempDir(), environ...)
}

func newPlantedWorldIn(t *testing.T, dataDir string, environ ...string) *plantedWorld {
	whisper := newModel(t, hearing(planted+" heard"), answering(400, `{"error":{"message":"`+planted+` refused"}}`))
	w := prepareWorldIn(t, dataDir, time.Now().Truncate(time.Minute), append(environ, privateURLs, billingSecret, whisper.setting(), "TRANSCRIPTION_API_KEY="+planted)...)
	watched := &rememberingTable{Table: w.gateway.Table, last: map[table.Key]table.Item{}}
	w.gateway.Table, w.gateway.Limiter = watched, ratelimit.New(watched, w.gateway.Settings)
	w.serve()
	return &plantedWorld{laptop: &laptop{world: w}, table: watched}
}

func (p *plantedWorld) plant() *plantedWorld {
	t, w := p.t, p.world
	l, owner := w.addLaptop(2), w.owner
	desk, target := l.desk.withMicrophone(), object{"environmentId": l.id, "threadId": sim.MainThread}

	desk.awaitJob(desk.speak(), "sent")
	desk.awaitJob(desk.speak(), "failed")
	picture := owner.uploadAtOnce("image", fixture(t, "screenshot.png"), object{"originalName": planted + ".png", "threadId": planted}).is(201).text("media.id")
	owner.uploadAtOnce("audio", recording(t, 100), object{"transcript": planted}).is(201)
	long := "ECHO " + strings.Repeat(planted+" ", 2000) + "end"
	owner.awaitStatus(desk.submit(prompt(long), object{"followUpInstruction": planted, "clientRequestId": planted + "-request"}), "completed")
	owner.awaitStatus(desk.submit(object{"type": "camera_prompt", "prompt": planted, "mediaUploadId": desk.addPicture("screenshot.png")}), "completed")
	owner.awaitStatus(owner.post("/v1/intents", request(object{"type": "agent_prompt", "text": planted, "source": planted, "mediaUploadId": picture}, target)).text("command.id"), "completed")
	desk.submit(shell("sudo " + planted))
	desk.intend(object{"type": "terminal_input", "terminalId": planted, "data": planted, "cwd": planted}).is(403)
	owner.post("/v1/t3/environments/"+l.id+"/threads", object{"projectId": simProject, "title": planted, "text": planted}).is(200, 201, 202)
	asking := desk.submit(prompt("ASKTEXT: " + planted))
	question := l.awaitCard("userInputRequests").get("userInputRequests.0")
	owner.post("/v1/intents", request(object{"type": "user_input_response", "requestId": question.Get("requestId").String(), "answers": object{"branch": planted}}, target)).is(200, 202)
	owner.awaitStatus(asking, "completed")

	owner.saveMacro(step(owner.savePrompt(planted)), step(owner.saveShell(planted)))
	owner.post("/v1/macros", object{"label": planted, "intent": prompt(planted), "disabled": true, "disabledReason": planted}).is(201)
	owner.post("/v1/macros", object{"label": "x", "intent": object{"type": "user_input_response", "requestId": planted, "action": planted, "answers": object{planted: planted}}}).is(201)
	owner.put("/v1/devices/"+desk.id+"/config", object{"defaultPrompt": planted, "shellCommand": planted, "gatewayUrl": "https://" + planted + ".example"}).is(200)
	desk.post("/v1/device/heartbeat", object{
		"firmwareVersion": planted, "hardwareModel": planted, "ipAddress": planted, "features": []string{planted}, "limits": object{planted: 1}, "gateway": object{"detail": planted},
	}).is(200)
	owner.addDevice(owner.post("/v1/device-profiles", object{"id": planted, "capabilities": []string{}}).is(201).text("profile.id"), "", "")
	owner.saveGateway(planted, "custom", "https://"+planted+".example").is(201)
	owner.post("/v1/tokens", object{"label": planted, "scopes": []string{"read"}}).is(201)
	hook := owner.post("/v1/webhooks", object{"url": newReceiver(t).url + "/" + planted}).is(201)
	w.bill(object{"userId": owner.id, "tier": "pro", "externalId": planted}).is(200)
	wiki := newWiki(t)
	wiki.demand(planted)
	connection := owner.connectTo(wiki.url+"?key="+planted, object{"name": planted, "auth": object{"type": "API key", "apiKey": planted}})
	connection.grantAll()
	l.mainAgent().approved(owner, connection.ref("add_page"), object{"title": planted})
	l.mainAgent().ask("linear").is(200)
	p.laptop, p.hook, p.long = l, hook, long
	return p
}

// furnish adds the kinds of record that hold no words, and returns the rest of the household and a unit from the factory.
func (p *plantedWorld) furnish() (h household, unit caller) {
	owner := p.owner
	owner.addBrowser()
	h = p.addHousehold("first")
	h.showBlockedThread()
	h.addTheRest()
	owner.moveDevice(h.device, h.ids["{gatewayProfileId}"]).is(200)
	owner.post("/v1/connectors/"+h.ids["{connectorId}"]+"/rotation-sessions", nil).is(201)

	unit, code := p.makeUnit()
	owner.claimUnit(code).is(200)
	passedOn, code := p.makeUnit()
	owner.claimUnit(code).is(200)
	owner.layOut(passedOn, object{"kind": "stop"}).is(200)
	owner.post("/v1/devices/"+passedOn.id+"/transfer-reset", nil).is(200)
	discarded := owner.addDevice("agent-controller", p.id, sim.MainThread)
	discarded.submit(shell("sudo true"), object{"clientRequestId": "from-the-discarded"})
	owner.post("/v1/devices/"+discarded.id+"/revoke", nil).is(200)
	owner.do("DELETE", "/v1/devices/"+discarded.id, nil).is(200)
	return h, unit
}

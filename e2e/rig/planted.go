package rig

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

// PlantedWord has the form of one of the gateway's own words, which is the hardest to tell apart.
const PlantedWord = "canary"

// RememberingTable remembers every key that is written, since a table cannot be scanned.
type RememberingTable struct {
	table.Table
	Mu   sync.Mutex
	Last map[table.Key]table.Item
	// Fault may fail a commit, before or after it lands.
	Fault func(writes []table.Write, land func() error) error
}

func (w *RememberingTable) Commit(ctx context.Context, writes []table.Write) error {
	w.Mu.Lock()
	for _, write := range writes {
		if write.Op == table.Put {
			w.Last[write.Item.Key] = write.Item
		}
	}
	fault := w.Fault
	w.Mu.Unlock()
	if fault != nil {
		return fault(writes, func() error { return w.Table.Commit(ctx, writes) })
	}
	return w.Table.Commit(ctx, writes)
}

func (w *RememberingTable) Count(ctx context.Context, key table.Key, expiresAt time.Time) (int64, error) {
	w.Mu.Lock()
	w.Last[key] = table.Item{Key: key, Data: []byte("1"), ExpiresAt: expiresAt}
	w.Mu.Unlock()
	return w.Table.Count(ctx, key, expiresAt)
}

// Rows reads all that is stored now, as text by key.
func (w *RememberingTable) Rows(t *testing.T) map[table.Key]string {
	w.Mu.Lock()
	keys := slices.Collect(maps.Keys(w.Last))
	w.Mu.Unlock()
	rows := map[table.Key]string{}
	for _, key := range keys {
		if item, err := w.Get(context.Background(), key); !errors.Is(err, table.ErrNotFound) {
			require.NoError(t, err)
			rows[key] = string(item.Data)
		}
	}
	return rows
}

// PlantedWorld has an account with the planted word in every kind of record.
type PlantedWorld struct {
	*Laptop
	Table *RememberingTable
	Hook  Reply
	Long  string
}

func NewPlantedWorld(t *testing.T, environ ...string) *PlantedWorld {
	parallel(t)
	return NewPlantedWorldIn(t, t.TempDir(), environ...)
}

func NewPlantedWorldIn(t *testing.T, dataDir string, environ ...string) *PlantedWorld {
	whisper := NewModel(t, Hearing(PlantedWord+" heard"), Answering(400, `{"error":{"message":"`+PlantedWord+` refused"}}`))
	w := PrepareWorldIn(
		t,
		dataDir,
		time.Now().Truncate(time.Minute),
		append(environ, PrivateURLs, BillingSecret, whisper.Setting(), "TRANSCRIPTION_API_KEY="+PlantedWord)...)
	watched := &RememberingTable{Table: w.Gateway.Table, Last: map[table.Key]table.Item{}}
	w.Gateway.Table = watched
	w.Gateway.Limiter = ratelimit.New(watched, w.Gateway.Settings)
	w.Serve()
	return &PlantedWorld{Laptop: &Laptop{World: w}, Table: watched}
}

func (p *PlantedWorld) Plant() *PlantedWorld {
	t := p.T
	w := p.World
	l := w.AddLaptop(2)
	owner := w.Owner
	desk := l.Desk.WithMicrophone()
	target := Object{"environmentId": l.ID, "threadId": sim.MainThread}

	desk.AwaitJob(desk.Speak(), "sent")
	desk.AwaitJob(desk.Speak(), "failed")
	picture := owner.UploadAtOnce("image", MediaFixture(t, "screenshot.png"), Object{"originalName": PlantedWord + ".png", "threadId": PlantedWord}).
		Is(201).
		Text("media.id")
	owner.UploadAtOnce("audio", Recording(t, 100), Object{"transcript": PlantedWord}).Is(201)
	long := "ECHO " + strings.Repeat(PlantedWord+" ", 2000) + "end"
	owner.AwaitStatus(desk.Submit(Prompt(long), Object{"followUpInstruction": PlantedWord, "clientRequestId": PlantedWord + "-request"}), "completed")
	owner.AwaitStatus(desk.Submit(Object{"type": "camera_prompt", "prompt": PlantedWord, "mediaUploadId": desk.AddPicture("screenshot.png")}), "completed")
	owner.AwaitStatus(
		owner.Post("/v1/intents", IntentRequest(Object{"type": "agent_prompt", "text": PlantedWord, "source": PlantedWord, "mediaUploadId": picture}, target)).
			Text("command.id"),
		"completed",
	)
	desk.Submit(Shell("sudo " + PlantedWord))
	desk.Intend(Object{"type": "terminal_input", "terminalId": PlantedWord, "data": PlantedWord, "cwd": PlantedWord}).Is(403)
	owner.Post("/v1/t3/environments/"+l.ID+"/threads", Object{"projectId": SimProject, "title": PlantedWord, "text": PlantedWord}).Is(200, 201, 202)
	asking := desk.Submit(Prompt("ASKTEXT: " + PlantedWord))
	question := l.AwaitCard("userInputRequests").Get("userInputRequests.0")
	owner.Post("/v1/intents", IntentRequest(Object{"type": "user_input_response", "requestId": question.Get("requestId").String(), "answers": Object{"branch": PlantedWord}}, target)).
		Is(200, 202)
	owner.AwaitStatus(asking, "completed")

	owner.SaveMacro(MacroStep(owner.SavePrompt(PlantedWord)), MacroStep(owner.SaveShell(PlantedWord)))
	owner.Post("/v1/macros", Object{"label": PlantedWord, "intent": Prompt(PlantedWord), "disabled": true, "disabledReason": PlantedWord}).Is(201)
	owner.Post("/v1/macros", Object{"label": "x", "intent": Object{"type": "user_input_response", "requestId": PlantedWord, "action": PlantedWord, "answers": Object{PlantedWord: PlantedWord}}}).
		Is(201)
	owner.Put("/v1/devices/"+desk.ID+"/config", Object{"defaultPrompt": PlantedWord, "shellCommand": PlantedWord, "gatewayUrl": "https://" + PlantedWord + ".example"}).
		Is(200)
	desk.Post("/v1/device/heartbeat", Object{
		"firmwareVersion": PlantedWord,
		"hardwareModel":   PlantedWord,
		"ipAddress":       PlantedWord,
		"features":        []string{PlantedWord},
		"limits":          Object{PlantedWord: 1},
		"gateway":         Object{"detail": PlantedWord},
	}).Is(200)
	owner.AddDevice(owner.Post("/v1/device-profiles", Object{"id": PlantedWord, "capabilities": []string{}}).Is(201).Text("profile.id"), "", "")
	owner.SaveGateway(PlantedWord, "custom", "https://"+PlantedWord+".example").Is(201)
	owner.Post("/v1/tokens", Object{"label": PlantedWord, "scopes": []string{"read"}}).Is(201)
	hook := owner.Post("/v1/webhooks", Object{"url": NewReceiver(t).URL + "/" + PlantedWord}).Is(201)
	w.Bill(Object{"userId": owner.ID, "tier": "pro", "externalId": PlantedWord}).Is(200)
	wiki := NewWiki(t)
	wiki.Demand(PlantedWord)
	connection := owner.ConnectTo(wiki.URL+"?key="+PlantedWord, Object{"name": PlantedWord, "auth": Object{"type": "API key", "apiKey": PlantedWord}})
	connection.GrantAll()
	l.MainAgent().Approved(owner, connection.Ref("add_page"), Object{"title": PlantedWord})
	l.MainAgent().Ask("linear").Is(200)
	p.Laptop = l
	p.Hook = hook
	p.Long = long
	return p
}

// Furnish adds the kinds of record that hold no words, and returns the rest of the household and a unit from the factory.
func (p *PlantedWorld) Furnish() (h Household, unit Caller) {
	owner := p.Owner
	owner.AddBrowser()
	h = p.AddHousehold("first")
	h.ShowBlockedThread()
	h.AddTheRest()
	owner.MoveDevice(h.Device, h.IDs["{gatewayProfileId}"]).Is(200)
	owner.Post("/v1/connectors/"+h.IDs["{connectorId}"]+"/rotation-sessions", nil).Is(201)

	unit, code := p.MakeUnit()
	owner.ClaimUnit(code).Is(200)
	passedOn, code := p.MakeUnit()
	owner.ClaimUnit(code).Is(200)
	owner.LayOut(passedOn, Object{"kind": "stop"}).Is(200)
	owner.Post("/v1/devices/"+passedOn.ID+"/transfer-reset", nil).Is(200)
	discarded := owner.AddDevice("agent-controller", p.ID, sim.MainThread)
	discarded.Submit(Shell("sudo true"), Object{"clientRequestId": "from-the-discarded"})
	owner.Post("/v1/devices/"+discarded.ID+"/revoke", nil).Is(200)
	owner.Do("DELETE", "/v1/devices/"+discarded.ID, nil).Is(200)
	return h, unit
}

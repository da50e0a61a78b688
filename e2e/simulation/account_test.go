package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const speechHost = "speech.test"

// wikis gives each a new address, or the process's cache of MCP versions would carry over from one history to the next.
var wikis atomic.Int64

// marker is in each text that a story sends. It names the account and the piece of work.
var marker = regexp.MustCompile(`(alice|bruno)-([a-z]+)-\d+`)

// account is an owner with a controller, a laptop, a macro, a schedule, a webhook and a service with one tool.
type account struct {
	*history
	name   string
	other  *account
	laptop *laptop
	// phone and fleet are nil unless it has those features.
	phone              *phone
	fleet              *fleet
	owner, desk, agent client

	userID, macroID, schedulePath, toolRef string
	firstOccurrence                        time.Time

	mu sync.Mutex
	// accepted has the commands that the gateway has named for each marker, and verdicts what it has acknowledged for each card.
	accepted map[string]map[string]bool
	verdicts map[string][]verdict
	// cards has all that the inbox has shown.
	cards                map[string]gjson.Result
	macroRuns, mediaJobs map[string]bool
	toolRuns             map[string]int
	toolSuccesses        map[string]bool
	// delivered has the notifications that the webhook got.
	delivered      map[string]bool
	nextOccurrence time.Time
	// ruleIDs has the rules that the gateway has named, and continues is whether it has promised a continuation.
	ruleIDs   map[string]bool
	continues bool
	jobIDs    map[string]bool
	jobRuns   []*jobRun
}

func (h *history) addAccount(name string, t3Protocol int) *account {
	a := &account{
		history: h, name: name, accepted: map[string]map[string]bool{}, verdicts: map[string][]verdict{}, cards: map[string]gjson.Result{},
		macroRuns: map[string]bool{}, mediaJobs: map[string]bool{}, toolRuns: map[string]int{}, toolSuccesses: map[string]bool{}, delivered: map[string]bool{},
		ruleIDs: map[string]bool{}, jobIDs: map[string]bool{},
	}
	h.accounts = append(h.accounts, a)
	h.internet[name+".wiki.test"], h.internet[name+".hook.test"] = outside(a.wiki()), outside(http.HandlerFunc(a.hook))
	a.addLaptop(t3Protocol)
	return a
}

// feature is something that only some accounts have, which keeps a history cheap.
type feature struct {
	name string
	odds float64
}

var (
	ownAgents = feature{"own agents", .4}
	// gitRepository needs those.
	gitRepository = feature{"a repository", .1}
	webPush       = feature{"a phone", .2}
	rollouts      = feature{"a fleet", .1}
)

// has is false in a scene, unless that asks for the feature.
func (a *account) has(f feature) bool {
	return slices.Contains(a.without.needs, f) || (a.seed != 0 && a.without.stories == nil && a.roll(a.name+" has "+f.name, 0).chance(f.odds))
}

func (a *account) mark(kind string, number int) string {
	return fmt.Sprint(a.name, "-", kind, "-", number)
}

func (a *account) note(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *account) setUp() {
	nobody, d := client{account: a}, a.dice(a.name+" sets up")
	made := nobody.must("POST /v1/users/dev", object{"userId": a.name})
	a.owner = nobody.bearer("owner", made.Get("apiToken.secret").Str)
	a.laptop.start()
	a.sleep(3 * time.Second)
	state := a.laptop.state
	if a.laptop.own != nil {
		a.laptop.own.startThreads(d)
	}
	a.note(func() { a.userID = made.Get("user.id").Str })

	capabilities := a.owner.must("GET /v1/device-profiles", nil).Get(`profiles.#(id=="agent-controller").capabilities`).Value().([]any)
	a.owner.must("POST /v1/device-profiles", object{"id": "typist", "capabilities": append(capabilities, "terminal_input")})
	made = a.owner.must("POST /v1/devices", object{"label": a.name + "'s desk", "profile": "typist"})
	deviceID := made.Get("device.id").Str
	a.desk = client{a, "desk", map[string]string{"x-device-id": deviceID, "x-device-secret": made.Get("secret").Str}}
	a.owner.must("PUT /v1/devices/"+deviceID+"/config", object{"environmentId": state.EnvironmentID, "threadId": a.laptop.thread(deskThread)})
	a.desk.must("POST /v1/device/heartbeat", object{"features": []string{"microphone"}})
	a.owner.must("POST /v1/webhooks", object{"url": "https://" + a.name + ".hook.test/"})

	save := func(kind string, payload object) object {
		return object{
			"actionId":          a.owner.must("POST /v1/actions", object{"label": "Step", "type": kind, "payload": payload}).Get("action.id").Str,
			"continueOnFailure": d.chance(.5),
		}
	}
	steps := []object{
		save("prompt", object{"text": a.mark("step", 0)}),
		save("shell", object{"command": "git push " + a.mark("step", 1)}),
		save("prompt", object{"text": a.mark("step", 2)}),
	}
	a.macroID = a.owner.must("POST /v1/actions", object{"label": "Ship", "type": "macro", "steps": steps}).Get("action.id").Str
	a.owner.must("PUT /v1/devices/"+deviceID+"/controls", object{"controls": []object{{"actionId": a.macroID}}})

	made = a.owner.must("POST /v1/schedules", object{
		"label": "Often", "environmentId": state.EnvironmentID, "projectId": "project-simulated",
		"cron": fmt.Sprintf("1-59/%.0f * * * *", occursEvery.Minutes()), "timeZone": "UTC", "prompt": a.mark("schedule", 0), "catchUp": d.chance(.5),
	})
	a.schedulePath, a.firstOccurrence = "/v1/schedules/"+made.Get("schedule.id").Str, made.Get("schedule.nextRunAt").Time()

	made = a.owner.must(
		"POST /v1/connections",
		object{"name": "Wiki", "url": fmt.Sprintf("https://%s.wiki.test/%06d", a.name, wikis.Add(1)), "auth": object{"type": "none"}},
	)
	a.toolRef = made.Get("connection.service").Str + "/add_page"
	a.owner.must("POST /v1/connections/"+made.Get("connection.id").Str+"/grants", object{"scope": "account"})
	a.agent = client{a, "agent", map[string]string{"Authorization": "Connector " + state.ConnectorID + "." + state.Secret}}
	if a.has(webPush) {
		a.addPhone()
	}
	if a.has(rollouts) {
		a.addFleet(d)
	}
	require.False(a.t, a.t.Failed(), "the account could not be set up")
}

// receives is told all that reaches the account's clients, laptop, agents and services.
func (a *account) receives(text string) {
	var theirID string
	a.other.note(func() { theirID = a.other.userID })
	if strings.Contains(text, a.other.name+"-") || strings.Contains(text, a.other.name+"'s") || (theirID != "" && strings.Contains(text, theirID)) {
		a.violate(apart, "%s was given something of %s's: %.300s", a.name, a.other.name, text)
	}
}

// transcribeMarker hears the marker that a recording has for its samples.
func transcribeMarker(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	_ = json.NewEncoder(w).Encode(object{"text": "Say " + string(marker.Find(body))})
}

func (a *account) hook(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	a.receives(string(body))
	a.note(func() { a.delivered[gjson.GetBytes(body, "data.id").Str] = true })
}

func (a *account) wiki() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	server.AddTool(
		&mcp.Tool{Name: "add_page", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			a.receives(string(call.Params.Arguments))
			a.note(func() { a.toolRuns[string(marker.Find(call.Params.Arguments))]++ })
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Added."}}}, nil
		},
	)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

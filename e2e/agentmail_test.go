package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const mailKey = "am_key_of_the_owner"

// mailService stands in for AgentMail, whose reference gives these paths and fields.
type mailService struct {
	url string

	mu       sync.Mutex
	inboxes  map[string]string
	requests []string
	// losing acts on a POST, and then loses its reply.
	losing bool
}

func newMailService(t *testing.T) *mailService {
	m := &mailService{inboxes: map[string]string{}}
	server := newServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		answer, inbox := object{"message_id": "<sent@mail.test>"}, strings.TrimPrefix(r.URL.Path, "/v0/inboxes/")
		switch clientID := gjson.GetBytes(body, "client_id").String(); {
		case r.Header.Get("Authorization") != "Bearer "+mailKey:
			w.WriteHeader(http.StatusForbidden)
			answer = object{"message": "unknown: " + r.Header.Get("Authorization")}
		case r.URL.Path == "/v0/inboxes":
			if m.inboxes[clientID] == "" {
				m.inboxes[clientID] = fmt.Sprintf("agent%d@mail.test", len(m.inboxes)+1)
			}
			answer = object{"inbox_id": m.inboxes[clientID], "email": m.inboxes[clientID]}
		case !strings.Contains(inbox, "/"):
			answer = object{"inbox_id": inbox, "email": inbox}
		default:
			m.requests = append(m.requests, strings.TrimSpace(fmt.Sprint(r.Method, " ", r.RequestURI, " ", string(body))))
		}
		if m.losing && r.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	}))
	m.url = server.URL
	return m
}

func (m *mailService) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *mailService) connect(owner caller, key string) connected {
	return owner.connectTo(m.url, object{"service": "agentmail", "auth": object{"apiKey": key}})
}

func TestAKeyMakesOneInboxHoweverOftenItIsTried(t *testing.T) {
	embeddedOnly(t)
	w, m := newWorld(t, privateURLs), newMailService(t)
	mail := m.connect(w.owner, "am_mistyped")
	assert.Equal(t, "needs_sign_in", mail.tested())
	assert.Equal(t, "AgentMail answered HTTP 403: unknown: Bearer [credential]", mail.test().text("connection.problem.message"))

	rightKey := object{"auth": object{"apiKey": mailKey}}
	m.change(func() { m.losing = true })
	assert.Equal(t, "error", w.owner.put(mail.path, rightKey).is(200).text("connection.status"))
	m.change(func() { m.losing = false })
	for _, tried := range append(together(3, func(int) reply { return mail.test() }), w.owner.put(mail.path, rightKey)) {
		assert.Equal(t, "ready", tried.text("connection.status"))
		assert.Equal(t, "agent1@mail.test", tried.text("connection.account"))
	}
	m.change(func() { assert.Len(t, m.inboxes, 1) })
}

func TestAnAgentReadsItsMailAndSendsWhatIsApprovedOnce(t *testing.T) {
	embeddedOnly(t)
	w, m := newWorld(t, privateURLs), newMailService(t)
	owner, asker := askingAgent(w)
	card := asker.card("agentmail")
	require.Equal(t, "channel", owner.get(card).text("intent.purpose"))
	mail := m.connect(owner, mailKey)
	owner.post(card+"/complete", object{"connectionId": mail.id}).is(200)

	assert.Equal(t, "agent1@mail.test", asker.execute(mail.ref("agentmail_inboxes"), nil).text("result.structuredContent.inboxes.0.email"))
	assert.Equal(t, "success", asker.tries(mail.ref("agentmail_list_messages"), object{"subject": "a&b"}))
	assert.Equal(t, "success", asker.tries(mail.ref("agentmail_get_message"), object{"messageId": "<a/b@mail.test>"}))
	assert.Equal(t, "provider_error", asker.tries(mail.ref("agentmail_get_message"), object{"messageId": ".."}))

	send, letter := mail.ref("agentmail_send_message"), object{"to": []string{"team@mail.test"}, "subject": "Done", "text": "It builds."}
	assert.Equal(t, "approval_required", asker.tries(send, letter))
	assert.Equal(t, "success", asker.tries(send, letter, asker.approved(owner, send, letter)))
	answer, thanks := mail.ref("agentmail_reply"), object{"messageId": "m1", "text": "Thanks."}
	m.change(func() { m.losing = true })
	assert.Equal(t, "unknown", asker.tries(answer, thanks, asker.approved(owner, answer, thanks)))

	const messages = " /v0/inboxes/agent1@mail.test/messages"
	m.change(func() {
		assert.Equal(t, []string{
			"GET" + messages + "?limit=20&subject=a%26b",
			"GET" + messages + "/%3Ca%2Fb@mail.test%3E",
			"POST" + messages + `/send {"subject":"Done","text":"It builds.","to":["team@mail.test"]}`,
			"POST" + messages + `/m1/reply {"text":"Thanks."}`,
		}, m.requests)
	})
}

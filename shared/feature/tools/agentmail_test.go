package tools_test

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

	"agentcontroller/e2e/rig"
)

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
	server := rig.NewServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		answer, inbox := object{"message_id": "<sent@mail.test>"}, strings.TrimPrefix(r.URL.Path, "/v0/inboxes/")
		switch clientID := gjson.GetBytes(body, "client_id").String(); {
		case r.Header.Get("Authorization") != "Bearer "+rig.MailKey:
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

func (m *mailService) connect(owner rig.Caller, key string) rig.Connection {
	return owner.ConnectTo(m.url, object{"service": "agentmail", "auth": object{"apiKey": key}})
}

func TestAKeyMakesOneInboxHoweverOftenItIsTried(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, m := rig.NewWorld(t, rig.PrivateURLs), newMailService(t)
		mail := m.connect(w.Owner, "am_mistyped")
		assert.Equal(t, "needs_sign_in", tested(mail))
		assert.Equal(t, "AgentMail answered HTTP 403: unknown: Bearer [credential]", mail.Test().Text("connection.problem.message"))

		rightKey := object{"auth": object{"apiKey": rig.MailKey}}
		m.change(func() { m.losing = true })
		assert.Equal(t, "error", w.Owner.Put(mail.Path, rightKey).Is(200).Text("connection.status"))
		m.change(func() { m.losing = false })
		for _, tried := range append(rig.Together(3, func(int) rig.Reply { return mail.Test() }), w.Owner.Put(mail.Path, rightKey)) {
			assert.Equal(t, "ready", tried.Text("connection.status"))
			assert.Equal(t, "agent1@mail.test", tried.Text("connection.account"))
		}
		m.change(func() { assert.Len(t, m.inboxes, 1) })
	})
}

func TestAnAgentReadsItsMailAndSendsWhatIsApprovedOnce(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, m := rig.NewWorld(t, rig.PrivateURLs), newMailService(t)
		owner, asker := rig.AskingAgent(w)
		card := asker.Card("agentmail")
		require.Equal(t, "channel", owner.Get(card).Text("intent.purpose"))
		mail := m.connect(owner, rig.MailKey)
		owner.Post(card+"/complete", object{"connectionId": mail.ID}).Is(200)

		assert.Equal(t, "agent1@mail.test", asker.Execute(mail.Ref("agentmail_inboxes"), nil).Text("result.structuredContent.inboxes.0.email"))
		assert.Equal(t, "success", asker.Tries(mail.Ref("agentmail_list_messages"), object{"subject": "a&b"}))
		assert.Equal(t, "success", asker.Tries(mail.Ref("agentmail_get_message"), object{"messageId": "<a/b@mail.test>"}))
		assert.Equal(t, "provider_error", asker.Tries(mail.Ref("agentmail_get_message"), object{"messageId": ".."}))

		send, letter := mail.Ref("agentmail_send_message"), object{"to": []string{"team@mail.test"}, "subject": "Done", "text": "It builds."}
		assert.Equal(t, "approval_required", asker.Tries(send, letter))
		assert.Equal(t, "success", asker.Tries(send, letter, asker.Approved(owner, send, letter)))
		answer, thanks := mail.Ref("agentmail_reply"), object{"messageId": "m1", "text": "Thanks."}
		m.change(func() { m.losing = true })
		assert.Equal(t, "unknown", asker.Tries(answer, thanks, asker.Approved(owner, answer, thanks)))

		const messages = " /v0/inboxes/agent1@mail.test/messages"
		m.change(func() {
			assert.Equal(t, []string{
				"GET" + messages + "?limit=20&subject=a%26b",
				"GET" + messages + "/%3Ca%2Fb@mail.test%3E",
				"POST" + messages + `/send {"subject":"Done","text":"It builds.","to":["team@mail.test"]}`,
				"POST" + messages + `/m1/reply {"text":"Thanks."}`,
			}, m.requests)
		})
	})
}

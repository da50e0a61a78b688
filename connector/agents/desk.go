package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

const (
	// maxQuestionBytes leaves room around the largest body that the gateway takes.
	maxQuestionBytes = protocol.MaxUploadBytes + 64<<10
	renewBefore      = time.Minute
)

// plainRoute cannot lead out of /v1/agent.
var plainRoute = lazy.Regexp(`^[\w-]+(/[\w-]+)*$`)

// Desk is the connector's side of the socket.
type Desk struct {
	Gateway link.Client
	// Now is the gateway's time.
	Now   func() time.Time
	Token func(ctx context.Context, threadID string) (link.AgentToken, error)
	// Records gives the projects and threads, and whether they are current.
	Records func() ([]protocol.Record, bool)
	// Private lists the folders that hold our own credentials.
	Private []string

	// life outlasts a question, as an upload may.
	life    context.Context
	sending *semaphore.Weighted
	uploads sync.Map

	mu     sync.Mutex
	tokens map[string]link.AgentToken
}

// Serve answers until ctx ends.
func (d *Desk) Serve(ctx context.Context, listener net.Listener) {
	d.tokens = map[string]link.AgentToken{}
	d.life = ctx
	d.sending = semaphore.NewWeighted(maxSending)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var q question
		a := answer{Trouble: &trouble{Code: codeBadInput, Message: "The request cannot be read. Its limit is 1 MiB."}}
		if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxQuestionBytes)).Decode(&q) == nil {
			a = d.answer(r.Context(), q)
		}
		_, _ = w.Write(encode(a)) // whoever has gone asks again
	})}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(listener) // it ends only by being closed
}

func (d *Desk) answer(ctx context.Context, q question) (a answer) {
	switch {
	case q.Route == "":
		records, current := d.Records()
		if !current {
			return answer{Trouble: &trouble{Code: codeNoThread, Message: "The connector cannot see its threads just now.", Passing: true}}
		}
		a.ThreadID, a.Trouble = threadIn(q.Folder, records)
	case q.Route == fileRoute:
		return d.sendFile(ctx, q)
	case plainRoute().MatchString(q.Route):
		a.Body, a.Trouble = d.forward(ctx, q)
	default:
		a.Trouble = &trouble{Code: codeBadInput, Message: "That is not one of the agent's routes."}
	}
	return a
}

func (d *Desk) forward(ctx context.Context, q question) (json.RawMessage, *trouble) {
	for renew := false; ; renew = true {
		token, err := d.token(ctx, q.ThreadID, renew)
		if err != nil {
			// A new thread may not have reached the gateway yet.
			t := diagnose(err)
			t.Passing = true
			t.Uncertain = false
			return nil, t
		}
		reply, err := d.Gateway.AsAgent(ctx, token, q.Route, q.Body)
		if err == nil {
			return reply, nil
		}
		if refusal, ok := errors.AsType[*link.GatewayError](err); renew || !ok || refusal.Status != http.StatusUnauthorized {
			return nil, diagnose(err)
		}
	}
}

func (d *Desk) token(ctx context.Context, threadID string, renew bool) (link.AgentToken, error) {
	d.mu.Lock()
	maps.DeleteFunc(d.tokens, func(id string, t link.AgentToken) bool {
		return t.ExpiresAt.Sub(d.Now()) < renewBefore || (renew && id == threadID)
	})
	token, held := d.tokens[threadID]
	d.mu.Unlock()
	if held {
		return token, nil
	}
	token, err := d.Token(ctx, threadID)
	if err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.tokens[threadID] = token
	}
	return token, err
}

// diagnose goes by the code, which tells the gateway's own word from that of a proxy in between.
func diagnose(err error) *trouble {
	refusal, refused := errors.AsType[*link.GatewayError](err)
	if !refused {
		return lost(codeNoGateway, err)
	}
	uncertain := refusal.Status >= http.StatusInternalServerError
	return &trouble{
		Code: cmp.Or(refusal.Code, codeNoGateway), Message: refusal.Error(),
		Passing: uncertain || refusal.Status == http.StatusTooManyRequests, Uncertain: uncertain,
	}
}

// lost describes a request with no reply. Only one that found nobody to talk to has certainly done nothing.
func lost(code string, err error) *trouble {
	failed, _ := errors.AsType[*net.OpError](err)
	unsent := failed != nil && (failed.Op == "dial" || failed.Op == "proxyconnect")
	return &trouble{Code: code, Message: "There was no answer: " + err.Error() + ".", Passing: true, Uncertain: !unsent}
}

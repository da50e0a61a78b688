package rig

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Receiver stands in for a push service or a webhook's server.
type Receiver struct {
	t   *testing.T
	URL string

	mu       sync.Mutex
	statuses []int
	posts    []Post
}

type Post struct {
	Header http.Header
	Body   []byte
}

// NewReceiver answers with these statuses in turn, and then with 201. A 503 asks for 100 s of peace.
func NewReceiver(t *testing.T, statuses ...int) *Receiver {
	r := &Receiver{t: t, statuses: statuses}
	server := NewServer(t, r)
	r.URL = server.URL
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	status := http.StatusCreated
	if len(r.posts) < len(r.statuses) {
		status = r.statuses[len(r.posts)]
	}
	r.posts = append(r.posts, Post{request.Header, body})
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "100")
	}
	w.WriteHeader(status)
}

func (r *Receiver) Received() []Post {
	Settle(r.t)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.posts)
}

func (r *Receiver) Await(count int) []Post {
	r.t.Helper()
	Until(r.t, "the receiver has its posts", func() bool { return len(r.Received()) >= count })
	return r.Received()
}

// addEndedTargets returns the ids of a subscription and a webhook. Both are ended at once, so that nothing is ever sent to them.
func (c Caller) addEndedTargets() (subscriptionID, webhookID string) {
	subscriptionID = c.Post("/v1/push/subscriptions", NewBrowser(c.T).Subscription("https://fcm.googleapis.com/unused")).Is(201).Text("subscription.id")
	c.Do(http.MethodDelete, "/v1/push/subscriptions/"+subscriptionID, nil).Is(200)
	webhookID = c.Post("/v1/webhooks", Object{"url": "https://unused.invalid"}).Is(201).Text("webhook.id")
	c.Do(http.MethodDelete, "/v1/webhooks/"+webhookID, nil).Is(200)
	return subscriptionID, webhookID
}

// Outcomes sums up the deliveries at a path, oldest first, each as its status and reason.
func (c Caller) Outcomes(path string) (outcomes []string) {
	for _, delivery := range c.Get(path).Is(200).Get("deliveries").Array() {
		outcomes = append(outcomes, strings.TrimSpace(delivery.Get("status").String()+" "+delivery.Get("reason").String()))
	}
	return outcomes
}

func (c Caller) AwaitOutcomes(path string, want ...string) {
	c.T.Helper()
	var got []string
	defer func() { require.Equal(c.T, want, got) }()
	Until(c.T, "the deliveries are made", func() bool {
		got = c.Outcomes(path)
		return slices.Equal(got, want)
	})
}

func (c Caller) AwaitPushes(want ...string) {
	c.T.Helper()
	c.AwaitOutcomes("/v1/push/deliveries", want...)
}

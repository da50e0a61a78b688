package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/table"
)

// awaitRevoked waits for the tokens that were issued from one place in the order up to another, and for no others.
func (s *guardedServer) awaitRevoked(from, to int) {
	s.t.Helper()
	var want, got []string
	until(s.t, "the tokens are revoked", func() bool {
		s.change(func() {
			want, got = slices.Clone(s.issued[from:to]), slices.Compact(slices.Sorted(slices.Values(s.revoked)))
		})
		return len(got) >= len(want)
	})
	assert.ElementsMatch(s.t, want, got)
}

func (w *world) revocationsLeft() (left int) {
	for shard := range table.DueShards {
		for _, item := range must(w.gateway.Table.Overdue(w.t.Context(), shard, w.clock.Now().Add(48*time.Hour), "")).Items {
			if strings.HasPrefix(item.Key.Partition, "revocation#") {
				left++
			}
		}
	}
	return left
}

func TestTokensThatTheGatewayLetsGoAreRevoked(t *testing.T) {
	t.Parallel()
	for name, letGo := range map[string]func(connected, *guardedServer){
		"removed": func(n connected, _ *guardedServer) { n.owner.remove(n.path).is(200) },
		"another auth": func(n connected, _ *guardedServer) {
			n.owner.put(n.path, object{"auth": object{"type": "none"}}).is(200)
		},
		"another address": func(n connected, s *guardedServer) { n.owner.put(n.path, object{"url": s.url + "/other"}).is(200) },
		"signed in again": func(n connected, s *guardedServer) { n.signIn(s) },
		"account deleted": func(n connected, _ *guardedServer) { n.owner.deleteAccount().is(202) },
	} {
		t.Run(name, func(t *testing.T) {
			w, s := newWorld(t, privateURLs), newGuardedServer(t)
			notes := w.owner.connectTo(s.url+"/mcp", withOAuth)
			notes.signIn(s)
			letGo(notes, s)
			s.awaitRevoked(0, 2)
			until(t, "nothing of them is kept", func() bool { return w.revocationsLeft() == 0 })
		})
	}
}

func TestSigningInAgainAsTheSameClientRevokesNothing(t *testing.T) {
	embeddedOnly(t)
	w, s := newWorld(t, privateURLs), newGuardedServer(t)
	s.clients["ours"] = "hush"
	notes := w.owner.connectTo(s.url+"/mcp", object{"auth": object{"type": "oauth", "clientId": "ours", "clientSecret": "hush"}})
	notes.signIn(s)
	notes.signIn(s)
	w.owner.remove(notes.path).is(200)
	s.awaitRevoked(2, 4)
}

func TestTokensThatComeAfterTheirConnectionHasGoneAreRevoked(t *testing.T) {
	t.Parallel()
	removeMeanwhile := func(s *guardedServer, n connected) {
		s.change(func() {
			s.routes["/token"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				n.owner.remove(n.path)
				s.mux.ServeHTTP(w, r)
			})
		})
	}
	t.Run("a sign-in", func(t *testing.T) {
		w, s, notes := signedIn(t)
		removeMeanwhile(s, notes)
		w.owner.post(finishPath, s.agree(notes.authorize(nil))).is(404)
		s.awaitRevoked(0, 4)
	})
	t.Run("a renewal", func(t *testing.T) {
		w, s, notes := signedIn(t)
		removeMeanwhile(s, notes)
		w.clock.Advance(time.Hour)
		w.owner.post(notes.path+"/test", nil).is(404)
		s.awaitRevoked(0, 4)
	})
}

func TestARevocationIsTriedForADay(t *testing.T) {
	t.Parallel()
	for name, recovers := range map[string]bool{"the provider recovers": true, "it stays down": false} {
		t.Run(name, func(t *testing.T) {
			w, s, notes := signedIn(t)
			var refused atomic.Int32
			s.change(func() {
				s.routes["/revoke"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					refused.Add(1)
					w.WriteHeader(http.StatusServiceUnavailable)
				})
			})
			w.owner.remove(notes.path).is(200)
			until(t, "it has been tried", func() bool { return refused.Load() > 0 })
			require.Equal(t, 1, w.revocationsLeft())
			if recovers {
				s.change(func() { delete(s.routes, "/revoke") })
			}
			until(t, "it has ended", func() bool {
				w.clock.Advance(time.Hour)
				require.NoError(t, w.gateway.Health.Tick(t.Context()))
				return w.revocationsLeft() == 0
			})
			if recovers {
				s.awaitRevoked(0, 2)
			}
		})
	}
}

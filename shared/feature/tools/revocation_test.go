package tools_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/table"
)

// awaitRevoked waits for the tokens that were issued from one place in the order up to another, and for no others.
func awaitRevoked(s *rig.GuardedServer, from, to int) {
	s.T.Helper()
	var want, got []string
	rig.Until(s.T, "the tokens are revoked", func() bool {
		s.Change(func() {
			want, got = slices.Clone(s.Issued[from:to]), slices.Compact(slices.Sorted(slices.Values(s.Revoked)))
		})
		return len(got) >= len(want)
	})
	assert.ElementsMatch(s.T, want, got)
}

func revocationsLeft(w *rig.World) (left int) {
	for shard := range table.DueShards {
		for _, item := range rig.Must(w.Gateway.Table.Overdue(w.T.Context(), shard, w.Clock.Now().Add(48*time.Hour), "")).Items {
			if strings.HasPrefix(item.Key.Partition, "revocation#") {
				left++
			}
		}
	}
	return left
}

func TestTokensThatTheGatewayLetsGoAreRevoked(t *testing.T) {
	t.Parallel()
	for name, letGo := range map[string]func(rig.Connection, *rig.GuardedServer){
		"removed": func(n rig.Connection, _ *rig.GuardedServer) { n.Owner.Remove(n.Path).Is(200) },
		"another auth": func(n rig.Connection, _ *rig.GuardedServer) {
			n.Owner.Put(n.Path, object{"auth": object{"type": "none"}}).Is(200)
		},
		"another address": func(n rig.Connection, s *rig.GuardedServer) {
			n.Owner.Put(n.Path, object{"url": s.URL + "/other"}).Is(200)
		},
		"signed in again": func(n rig.Connection, s *rig.GuardedServer) { n.SignIn(s) },
		"account deleted": func(n rig.Connection, _ *rig.GuardedServer) { n.Owner.DeleteAccount().Is(202) },
	} {
		rig.RunCase(t, name, func(t *testing.T) {
			w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
			notes := w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
			notes.SignIn(s)
			letGo(notes, s)
			awaitRevoked(s, 0, 2)
			rig.Until(t, "nothing of them is kept", func() bool { return revocationsLeft(w) == 0 })
		})
	}
}

func TestSigningInAgainAsTheSameClientRevokesNothing(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
		s.Clients["ours"] = "hush"
		notes := w.Owner.ConnectTo(s.URL+"/mcp", object{"auth": object{"type": "oauth", "clientId": "ours", "clientSecret": "hush"}})
		notes.SignIn(s)
		notes.SignIn(s)
		w.Owner.Remove(notes.Path).Is(200)
		awaitRevoked(s, 2, 4)
	})
}

func TestTokensThatComeAfterTheirConnectionHasGoneAreRevoked(t *testing.T) {
	t.Parallel()
	removeMeanwhile := func(s *rig.GuardedServer, n rig.Connection) {
		s.Change(func() {
			s.Routes["/token"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				n.Owner.Remove(n.Path)
				s.Mux.ServeHTTP(w, r)
			})
		})
	}
	rig.RunCase(t, "a sign-in", func(t *testing.T) {
		w, s, notes := signedIn(t)
		removeMeanwhile(s, notes)
		w.Owner.Post(rig.FinishOAuthPath, s.Agree(notes.Authorize(nil))).Is(404)
		awaitRevoked(s, 0, 4)
	})
	rig.RunCase(t, "a renewal", func(t *testing.T) {
		w, s, notes := signedIn(t)
		removeMeanwhile(s, notes)
		w.Clock.Advance(time.Hour)
		w.Owner.Post(notes.Path+"/test", nil).Is(404)
		awaitRevoked(s, 0, 4)
	})
}

func TestARevocationIsTriedForADay(t *testing.T) {
	t.Parallel()
	for name, recovers := range map[string]bool{"the provider recovers": true, "it stays down": false} {
		rig.RunCase(t, name, func(t *testing.T) {
			w, s, notes := signedIn(t)
			var refused atomic.Int32
			s.Change(func() {
				s.Routes["/revoke"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					refused.Add(1)
					w.WriteHeader(http.StatusServiceUnavailable)
				})
			})
			w.Owner.Remove(notes.Path).Is(200)
			rig.Until(t, "it has been tried", func() bool { return refused.Load() > 0 })
			require.Equal(t, 1, revocationsLeft(w))
			if recovers {
				s.Change(func() { delete(s.Routes, "/revoke") })
			}
			rig.Until(t, "it has ended", func() bool {
				w.Clock.Advance(time.Hour)
				require.NoError(t, w.Gateway.Health.Tick(t.Context()))
				return revocationsLeft(w) == 0
			})
			if recovers {
				awaitRevoked(s, 0, 2)
			}
		})
	}
}

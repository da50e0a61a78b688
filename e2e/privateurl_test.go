package e2e

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/clients/outbound"
)

// loopbackResolver says that every name is 127.0.0.1, without leaving the process.
var loopbackResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
	asker, server := net.Pipe()
	go func() {
		defer server.Close()
		var size uint16
		_ = binary.Read(server, binary.BigEndian, &size)
		query := make([]byte, size)
		if _, err := io.ReadFull(server, query); err != nil || size == 0 {
			return
		}
		end := 12
		for query[end] != 0 {
			end += int(query[end]) + 1
		}
		// The query's id and question, under a header with no answer yet.
		answer := append([]byte{query[0], query[1], 0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[12:end+5]...)
		if wantsIPv4 := query[end+2] == 1; wantsIPv4 {
			answer = append(answer, 0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1)
			answer[7] = 1
		}
		_, _ = server.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
	}()
	return asker, nil
}}

// divided is a gateway that allows no private address. One loopback server plays the internet, and another is private.
type divided struct {
	*rig.World
	public *rig.GuardedServer
	// named and numbered are the private server's addresses.
	named, numbered string
	reached         atomic.Int32
	// rebound takes away the public server's standing, as when its name starts to give a private address.
	rebound atomic.Bool
}

func newDivided(t *testing.T) *divided {
	rig.EmbeddedOnly(t)
	d := &divided{World: rig.PrepareWorld(t), public: rig.PrepareGuardedServer(t)}
	private := httptest.NewUnstartedServer(http.NotFoundHandler())
	private.Config.ConnState = func(net.Conn, http.ConnState) { d.reached.Add(1) }
	private.StartTLS()
	t.Cleanup(func() {
		private.Close()
		assert.Zero(t, d.reached.Load(), "the private server was dialled")
	})
	outside := netip.MustParseAddrPort(d.public.HTTP.Listener.Addr().String())
	d.public.URL = fmt.Sprint("https://notes.test:", outside.Port())
	d.public.HTTP.StartTLS()
	d.named, d.numbered = fmt.Sprint("https://intranet.test:", private.Listener.Addr().(*net.TCPAddr).Port), private.URL

	rule := outbound.Internet(false).Allows
	d.Gateway.Outbound = outbound.Network{Resolver: loopbackResolver, Allows: func(target netip.AddrPort) bool {
		return (target == outside && !d.rebound.Load()) || rule(target)
	}}.Client()
	transport := d.Gateway.Outbound.Transport.(*http.Transport)
	transport.TLSClientConfig, transport.DisableKeepAlives = d.public.HTTP.Client().Transport.(*http.Transport).TLSClientConfig.Clone(), true
	transport.TLSClientConfig.ServerName = "example.com" // the name in httptest's certificate, which is never resolved
	d.Serve()
	return d
}

func TestAServerAtAPrivateAddressIsNeverDialled(t *testing.T) {
	d := newDivided(t)
	assert.Contains(
		t,
		d.Owner.Post("/v1/connections", object{"name": "Inside", "url": d.numbered}).Fails(400, "invalid_request").Text("error.message"),
		"private address",
	)
	for _, kind := range []object{nil, {"service": "agentmail", "auth": object{"apiKey": rig.MailKey}}} {
		assert.Contains(t, d.Owner.ConnectTo(d.named, kind).Test().Text("connection.problem.message"), "private address")
	}
	assert.Contains(t, d.Owner.Post(d.Owner.ConnectTo(d.named, rig.WithOAuth).Path+"/authorize", nil).Is(409).Body, "private address")

	d.public.Change(func() { d.public.Routes["/moved"] = http.RedirectHandler(d.named, http.StatusTemporaryRedirect) })
	assert.Contains(t, d.Owner.ConnectTo(d.public.URL+"/moved").Test().Text("connection.problem.message"), "redirects")

	notes := d.Owner.ConnectTo(d.public.URL+"/mcp", rig.WithOAuth)
	require.Equal(t, "ready", notes.SignIn(d.public).Text("connection.status"))
	d.rebound.Store(true)
	assert.Contains(t, notes.Test().Text("connection.problem.message"), "private address", "each dial is checked")
}

func TestASignInIsNotLedToAPrivateAddress(t *testing.T) {
	d := newDivided(t)
	s := d.public
	notes := d.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
	redirect := func(path string) func(string) {
		return func(to string) { s.Routes[path] = http.RedirectHandler(to, http.StatusTemporaryRedirect) }
	}
	for name, lead := range map[string]func(to string){
		"challenge": func(to string) {
			s.Routes["/mcp"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+to+`"`)
				w.WriteHeader(http.StatusUnauthorized)
			})
		},
		"issuer":             func(to string) { s.Resource = object{"authorization_servers": []string{to}} },
		"registration":       func(to string) { s.Metadata = object{"registration_endpoint": to} },
		"token":              func(to string) { s.Metadata = object{"token_endpoint": to} },
		"moved resource":     redirect("/about"),
		"moved metadata":     redirect("/.well-known/oauth-authorization-server/auth"),
		"moved registration": redirect("/register"),
		"moved token":        redirect("/token"),
	} {
		for _, private := range []string{d.named, d.numbered} {
			s.Change(func() {
				s.Resource, s.Metadata = nil, nil
				clear(s.Routes)
				lead(private)
			})
			got := d.Owner.Post(notes.Path+"/authorize", nil)
			if got.Status == http.StatusOK {
				got = d.Owner.Post(rig.FinishOAuthPath, s.Agree(got.Text("authorizationUrl")))
			}
			assert.Regexp(t, "private address|redirects to another address", got.Fails(409, "authorization_failed").Text("error.message"), name)
		}
	}
}

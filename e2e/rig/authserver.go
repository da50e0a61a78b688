package rig

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"golang.org/x/oauth2"
)

// GuardedServer is an MCP server with its own strict authorization server: codes and refresh tokens work once.
type GuardedServer struct {
	T    *testing.T
	URL  string
	Mux  *http.ServeMux
	HTTP *httptest.Server

	mu sync.Mutex
	guardedState
}

type guardedState struct {
	// Resource and Metadata replace members of the two documents, and routes whole paths.
	Resource, Metadata Object
	Routes             map[string]http.Handler
	Clients            map[string]string
	codes              map[string]url.Values
	Access, Refresh    string
	Issued, Revoked    []string
	Counts             map[string]int
}

func PrepareGuardedServer(t *testing.T) *GuardedServer {
	s := &GuardedServer{T: t, Mux: http.NewServeMux(), guardedState: guardedState{
		Routes: map[string]http.Handler{}, Clients: map[string]string{}, codes: map[string]url.Values{}, Counts: map[string]int{},
	}}
	s.HTTP = PrepareServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var route http.Handler
		s.Change(func() { route = s.Routes[r.URL.Path] })
		cmp.Or[http.Handler](route, s.Mux).ServeHTTP(w, r)
	}))
	for pattern, answer := range map[string]func(*http.Request) Object{
		"GET /about": s.describeResource, "GET /resource": s.describeResource, "GET /.well-known/oauth-authorization-server/auth": s.describeAuthority,
		"POST /register": s.register, "POST /token": s.token, "POST /revoke": s.revoke,
	} {
		s.Mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var body Object
			s.Change(func() { body = answer(r) })
			w.Header().Set("Content-Type", "application/json")
			if body["error"] != nil {
				w.WriteHeader(http.StatusBadRequest)
			}
			assert.NoError(t, json.NewEncoder(w).Encode(body))
		})
	}
	s.Mux.Handle("/mcp", s.tools())
	return s
}

func NewGuardedServer(t *testing.T) *GuardedServer {
	s := PrepareGuardedServer(t)
	s.URL = "http://" + s.HTTP.Listener.Addr().String()
	s.HTTP.Start()
	return s
}

func (s *GuardedServer) Change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *GuardedServer) describeResource(*http.Request) Object {
	document := Object{
		"resource":              s.URL + "/mcp",
		"authorization_servers": []string{s.URL + "/auth"},
		"scopes_supported":      []string{"notes:read", "notes:write"},
	}
	maps.Copy(document, s.Resource)
	return document
}

func (s *GuardedServer) describeAuthority(*http.Request) Object {
	document := Object{
		"issuer":                           s.URL + "/auth",
		"authorization_endpoint":           s.URL + "/authorize",
		"token_endpoint":                   s.URL + "/token",
		"registration_endpoint":            s.URL + "/register",
		"code_challenge_methods_supported": []string{"S256"},
		"authorization_response_iss_parameter_supported": true,
		"revocation_endpoint":                            s.URL + "/revoke",
	}
	maps.Copy(document, s.Metadata)
	return document
}

func (s *GuardedServer) register(*http.Request) Object {
	id := rand.Text()
	s.Counts["register"]++
	s.Clients[id] = ""
	return Object{"client_id": id}
}

// Agree is the owner at the sign-in page. It gives what the redirect carries.
func (s *GuardedServer) Agree(page string) Object {
	address, query, _ := strings.Cut(page, "?")
	asked, err := url.ParseQuery(query)
	assert.NoError(s.T, err)
	assert.Equal(s.T, s.URL+"/authorize", address)
	assert.Equal(s.T, "S256", asked.Get("code_challenge_method"))
	code := rand.Text()
	s.Change(func() { s.codes[code] = asked })
	return Object{"state": asked.Get("state"), "code": code, "iss": s.URL + "/auth"}
}

func (s *GuardedServer) client(r *http.Request) (id string, known bool) {
	id, secret, _ := r.BasicAuth()
	id = cmp.Or(id, r.FormValue("client_id"))
	expected, known := s.Clients[id]
	return id, known && secret == expected
}

func (s *GuardedServer) revoke(r *http.Request) Object {
	if _, known := s.client(r); !known {
		return Object{"error": "invalid_client"}
	}
	s.Revoked = append(s.Revoked, r.PostFormValue("token"))
	return Object{}
}

func (s *GuardedServer) token(r *http.Request) Object {
	s.Counts[r.FormValue("grant_type")]++
	id, known := s.client(r)
	if !known {
		return Object{"error": "invalid_client"}
	}
	asked := s.codes[r.FormValue("code")]
	delete(s.codes, r.FormValue("code"))
	goodCode := asked.Get("client_id") == id && asked.Get("redirect_uri") == r.FormValue("redirect_uri") && asked.Get("resource") == r.FormValue("resource") &&
		asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	goodRefresh := s.Refresh != "" && s.Refresh == r.FormValue("refresh_token")
	if (!goodCode && !goodRefresh) || r.FormValue("resource") != s.describeResource(r)["resource"] {
		return Object{"error": "invalid_grant", "error_description": "no good: " + r.FormValue("refresh_token")}
	}
	s.Access = rand.Text()
	s.Refresh = rand.Text()
	s.Issued = append(s.Issued, s.Access, s.Refresh)
	return Object{"access_token": s.Access, "refresh_token": s.Refresh, "token_type": "Bearer", "expires_in": 3600, "scope": "notes:read"}
}

func (s *GuardedServer) tools() http.HandlerFunc {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	server.AddTool(&mcp.Tool{Name: "whoami", InputSchema: Object{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			s.Change(func() { s.Counts["whoami"]++ })
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "you sent " + r.Extra.Header.Get("Authorization")}}}, nil
		})
	for name, scopes := range map[string][]string{"needs_read": {"notes:read"}, "needs_write": {"notes:read", "notes:write"}} {
		needs := mcp.Meta{"securitySchemes": []Object{{"type": "oauth2", "scopes": scopes}}}
		server.AddTool(&mcp.Tool{Name: name, InputSchema: Object{"type": "object"}, Annotations: ReadOnly, Meta: needs},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				s.Change(func() { s.Counts[name]++ })
				return &mcp.CallToolResult{}, nil
			})
	}
	handler := mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true},
	)
	return func(w http.ResponseWriter, r *http.Request) {
		var admitted bool
		s.Change(func() { admitted = s.Access != "" && r.Header.Get("Authorization") == "Bearer "+s.Access })
		if admitted {
			handler.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

package e2e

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

// guardedServer is an MCP server with its own strict authorization server: codes and refresh tokens work once.
type guardedServer struct {
	t    *testing.T
	url  string
	mux  *http.ServeMux
	http *httptest.Server

	mu sync.Mutex
	guardedState
}

type guardedState struct {
	// resource and metadata replace members of the two documents, and routes whole paths.
	resource, metadata object
	routes             map[string]http.Handler
	clients            map[string]string
	codes              map[string]url.Values
	access, refresh    string
	issued, revoked    []string
	counts             map[string]int
}

func prepareGuardedServer(t *testing.T) *guardedServer {
	s := &guardedServer{t: t, mux: http.NewServeMux(), guardedState: guardedState{
		routes: map[string]http.Handler{}, clients: map[string]string{}, codes: map[string]url.Values{}, counts: map[string]int{},
	}}
	s.http = prepareServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var route http.Handler
		s.change(func() { route = s.routes[r.URL.Path] })
		cmp.Or[http.Handler](route, s.mux).ServeHTTP(w, r)
	}))
	for pattern, answer := range map[string]func(*http.Request) object{
		"GET /about": s.describeResource, "GET /resource": s.describeResource, "GET /.well-known/oauth-authorization-server/auth": s.describeAuthority,
		"POST /register": s.register, "POST /token": s.token, "POST /revoke": s.revoke,
	} {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var body object
			s.change(func() { body = answer(r) })
			w.Header().Set("Content-Type", "application/json")
			if body["error"] != nil {
				w.WriteHeader(http.StatusBadRequest)
			}
			assert.NoError(t, json.NewEncoder(w).Encode(body))
		})
	}
	s.mux.Handle("/mcp", s.tools())
	return s
}

func newGuardedServer(t *testing.T) *guardedServer {
	s := prepareGuardedServer(t)
	s.url = "http://" + s.http.Listener.Addr().String()
	s.http.Start()
	return s
}

func (s *guardedServer) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *guardedServer) count(what string) (n int) {
	settle(s.t)
	s.change(func() { n = s.counts[what] })
	return n
}

func (s *guardedServer) describeResource(*http.Request) object {
	document := object{"resource": s.url + "/mcp", "authorization_servers": []string{s.url + "/auth"}, "scopes_supported": []string{"notes:read", "notes:write"}}
	maps.Copy(document, s.resource)
	return document
}

func (s *guardedServer) describeAuthority(*http.Request) object {
	document := object{
		"issuer": s.url + "/auth", "authorization_endpoint": s.url + "/authorize", "token_endpoint": s.url + "/token", "registration_endpoint": s.url + "/register",
		"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true, "revocation_endpoint": s.url + "/revoke",
	}
	maps.Copy(document, s.metadata)
	return document
}

func (s *guardedServer) register(*http.Request) object {
	id := rand.Text()
	s.counts["register"]++
	s.clients[id] = ""
	return object{"client_id": id}
}

// agree is the owner at the sign-in page. It gives what the redirect carries.
func (s *guardedServer) agree(page string) object {
	address, query, _ := strings.Cut(page, "?")
	asked, err := url.ParseQuery(query)
	assert.NoError(s.t, err)
	assert.Equal(s.t, s.url+"/authorize", address)
	assert.Equal(s.t, "S256", asked.Get("code_challenge_method"))
	code := rand.Text()
	s.change(func() { s.codes[code] = asked })
	return object{"state": asked.Get("state"), "code": code, "iss": s.url + "/auth"}
}

func (s *guardedServer) client(r *http.Request) (id string, known bool) {
	id, secret, _ := r.BasicAuth()
	id = cmp.Or(id, r.FormValue("client_id"))
	expected, known := s.clients[id]
	return id, known && secret == expected
}

func (s *guardedServer) revoke(r *http.Request) object {
	if _, known := s.client(r); !known {
		return object{"error": "invalid_client"}
	}
	s.revoked = append(s.revoked, r.PostFormValue("token"))
	return object{}
}

func (s *guardedServer) token(r *http.Request) object {
	s.counts[r.FormValue("grant_type")]++
	id, known := s.client(r)
	if !known {
		return object{"error": "invalid_client"}
	}
	asked := s.codes[r.FormValue("code")]
	delete(s.codes, r.FormValue("code"))
	goodCode := asked.Get("client_id") == id && asked.Get("redirect_uri") == r.FormValue("redirect_uri") && asked.Get("resource") == r.FormValue("resource") &&
		asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	goodRefresh := s.refresh != "" && s.refresh == r.FormValue("refresh_token")
	if (!goodCode && !goodRefresh) || r.FormValue("resource") != s.describeResource(r)["resource"] {
		return object{"error": "invalid_grant", "error_description": "no good: " + r.FormValue("refresh_token")}
	}
	s.access, s.refresh = rand.Text(), rand.Text()
	s.issued = append(s.issued, s.access, s.refresh)
	return object{"access_token": s.access, "refresh_token": s.refresh, "token_type": "Bearer", "expires_in": 3600, "scope": "notes:read"}
}

func (s *guardedServer) tools() http.HandlerFunc {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	server.AddTool(&mcp.Tool{Name: "whoami", InputSchema: object{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			s.change(func() { s.counts["whoami"]++ })
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "you sent " + r.Extra.Header.Get("Authorization")}}}, nil
		})
	for name, scopes := range map[string][]string{"needs_read": {"notes:read"}, "needs_write": {"notes:read", "notes:write"}} {
		needs := mcp.Meta{"securitySchemes": []object{{"type": "oauth2", "scopes": scopes}}}
		server.AddTool(&mcp.Tool{Name: name, InputSchema: object{"type": "object"}, Annotations: readOnly, Meta: needs},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				s.change(func() { s.counts[name]++ })
				return &mcp.CallToolResult{}, nil
			})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true})
	return func(w http.ResponseWriter, r *http.Request) {
		var admitted bool
		s.change(func() { admitted = s.access != "" && r.Header.Get("Authorization") == "Bearer "+s.access })
		if admitted {
			handler.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.url+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

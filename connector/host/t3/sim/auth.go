package sim

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentcontroller/shared/protocol/lazy"
)

const (
	tokenLife   = 30 * 24 * time.Hour
	pairingLife = 5 * time.Minute
)

var (
	scopes            = []string{"orchestration:read", "orchestration:operate", "terminal:operate"}
	credentialPattern = lazy.Regexp(`^[A-Z2-7]{12}$`)
)

func pairingPath(baseDir, credential string) string {
	return filepath.Join(baseDir, "pairing-"+credential)
}

// NewPairing makes a one-use credential for the simulator that uses a base folder, as T3's command does.
func NewPairing(baseDir string) (string, error) {
	credential := rand.Text()[:12]
	return credential, os.WriteFile(pairingPath(baseDir, credential), nil, 0o600)
}

func (s *Server) spendPairing(credential string) bool {
	if !credentialPattern().MatchString(credential) {
		return false
	}
	made, err := os.Stat(pairingPath(s.BaseDir, credential))
	return err == nil && os.Remove(pairingPath(s.BaseDir, credential)) == nil && time.Since(made.ModTime()) < pairingLife
}

func (s *Server) writeStateFile(origin string) (path string, err error) {
	path = filepath.Join(s.BaseDir, "userdata", "server-runtime.json")
	data, err := json.Marshal(fields{"version": 1, "pid": os.Getpid(), "origin": origin, "startedAt": s.bootedAt})
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	return path, err
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ws", s.serveSocket)
	for pattern, handle := range map[string]func(*http.Request) fields{
		"GET /.well-known/t3/environment": func(*http.Request) fields { return s.descriptor() },
		"POST /oauth/token":               s.exchange,
		"GET /api/auth/session":           s.session,
		"POST /api/auth/websocket-ticket": s.ticket,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm() // a bad form has no credential
			s.mu.Lock()
			reply := handle(r)
			s.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			if reply == nil {
				w.WriteHeader(http.StatusUnauthorized)
				reply = fields{"_tag": "EnvironmentAuthInvalidError", "code": "auth_invalid", "reason": "invalid_credential"}
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	return mux
}

func (s *Server) descriptor() fields {
	descriptor := fields{"environmentId": s.environmentID, "label": "Simulated T3", "serverVersion": "simulated", "simulated": true, "capabilities": fields{}}
	if s.Protocol == 2 {
		descriptor["orchestrationProtocolVersion"] = 2
		descriptor["capabilities"] = fields{"threadStop": true}
	}
	return descriptor
}

func (s *Server) exchange(r *http.Request) fields {
	if !s.spendPairing(r.PostFormValue("subject_token")) {
		return nil
	}
	token := rand.Text()
	s.commit(change{Token: token, TokenExpiry: s.Clock.Now().Add(tokenLife)})
	return fields{"access_token": token, "token_type": "Bearer", "expires_in": tokenLife.Seconds(), "scope": strings.Join(scopes, " ")}
}

func (s *Server) authenticate(r *http.Request) (expiry time.Time, ok bool) {
	expiry = s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	return expiry, s.Clock.Now().Before(expiry)
}

func (s *Server) session(r *http.Request) fields {
	if expiry, ok := s.authenticate(r); ok {
		return fields{"authenticated": true, "scopes": scopes, "expiresAt": expiry}
	}
	return fields{"authenticated": false}
}

func (s *Server) ticket(r *http.Request) fields {
	if _, ok := s.authenticate(r); !ok {
		return nil
	}
	ticket := rand.Text()
	s.tickets[ticket] = true
	return fields{"ticket": ticket}
}

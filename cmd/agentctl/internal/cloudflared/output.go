package cloudflared

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"agentcontroller/shared/protocol/lazy"
)

// maxLineBytes is what is kept of a line.
const maxLineBytes = 1024

var (
	logLine       = lazy.Regexp(`^\d{4}-\S+ ([A-Z]{3}) (.*)`)
	metricsLine   = lazy.Regexp(`^Starting metrics server on (127\.0\.0\.1:\d+)/metrics`)
	errorField    = lazy.Regexp(`\berror="((?:[^"\\]|\\.)*)"`)
	unansweredURL = lazy.Regexp(`Unable to reach the origin service.* originService=(\S+)`)
)

// refusals are the last words of a cloudflared that was asked for the impossible, and the way out of each.
var refusals = []struct{ words, advice string }{
	{"Incorrect Usage", "Update cloudflared"},
	{"origin cert", "Run cloudflared tunnel login"},
	{"neither the ID nor the name", "cloudflared tunnel list shows your tunnels"},
	{"credentials file", "Run it on the machine that created the tunnel, or use the tunnel's token"},
	{"token is not valid", "Copy the token again from Cloudflare's dashboard"},
	{"cannot execute binary file", "Install the cloudflared that is made for this machine"},
	{"Exec format error", "Install the cloudflared that is made for this machine"},
}

// output takes from cloudflared's log what its endpoints do not tell: their own port, and why it fails.
// The log itself is not passed on, since a failed request's line has its URL, and so a ticket or a signature.
type output struct {
	token string
	// unanswered gets the addresses to which a request could not be passed.
	unanswered chan string

	mu      sync.Mutex
	partial []byte
	metrics string
	// trouble is the latest failure to connect, and lastWords the first line that is not of the log.
	trouble, lastWords string
}

func newOutput(token string) *output { return &output{token: token, unanswered: make(chan string, 1)} }

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for part := range bytes.Lines(data) {
		o.partial = append(o.partial, part[:min(len(part), maxLineBytes-len(o.partial))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			o.read(strings.TrimSpace(string(o.partial)))
			o.partial = o.partial[:0]
		}
	}
	return len(data), nil
}

func (o *output) read(line string) {
	if o.token != "" {
		line = strings.ReplaceAll(line, o.token, "[token]")
	}
	logged := logLine().FindStringSubmatch(line)
	if logged == nil {
		// Once it serves, such lines come from its libraries, and only the last is about its end.
		if line != "" && (o.lastWords == "" || o.metrics != "") {
			o.lastWords = line
		}
		return
	}
	level := logged[1]
	message := logged[2]
	if found := metricsLine().FindStringSubmatch(message); found != nil && o.metrics == "" {
		o.metrics = found[1]
	}
	if level != "ERR" && level != "WRN" {
		return
	}
	if found := unansweredURL().FindStringSubmatch(message); found != nil {
		select {
		case o.unanswered <- found[1]:
		default: // one is already waiting to be told
		}
	}
	aboutRequest := strings.Contains(message, " dest=") || strings.Contains(message, " originService=")
	if found := errorField().FindStringSubmatch(message); found != nil && strings.Contains(message, " connIndex=") && !aboutRequest {
		o.trouble = strings.ReplaceAll(found[1], `\"`, `"`)
	}
}

func (o *output) metricsAddress() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.metrics
}

func (o *output) forgetTrouble() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.trouble = ""
	o.lastWords = ""
}

// disowned reports that Cloudflare answers, and does not accept the tunnel.
func (o *output) disowned() bool { return errors.Is(o.causeOfWait(), ErrRefused) }

// causeOfWait says why a cloudflared that runs is not connected.
func (o *output) causeOfWait() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if strings.Contains(o.trouble, "Unauthorized") {
		return fmt.Errorf("%w: Cloudflare answers %q. The tunnel may have been deleted, or its token replaced", ErrRefused, o.trouble)
	}
	return fmt.Errorf("cloudflared cannot reach Cloudflare on port 7844: %s", cmp.Or(o.trouble, "it has no connection"))
}

// causeOfExit says why it ended. Its exit code tells little: after a flag that it does not know, that is 0.
func (o *output) causeOfExit(status string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	words := strings.TrimSuffix(cmp.Or(o.lastWords, status), ".")
	for _, refusal := range refusals {
		if strings.Contains(words, refusal.words) {
			return fmt.Errorf("%w: %s. %s", ErrRefused, words, refusal.advice)
		}
	}
	return fmt.Errorf("cloudflared stopped: %s", words)
}

package cloudflared

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/protocol/lazy"
)

const (
	// stopPatience is longer than the grace period that cloudflared is given.
	stopPatience   = 3 * time.Second
	maxAnswerBytes = 4096
)

// ownMetrics calls cloudflared's metrics server, never through a proxy.
var ownMetrics = &http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}

var plainHost = lazy.Regexp(`^[a-z0-9]+([.-]+[a-z0-9]+)+(:\d+)?$`)

// process is one run of cloudflared.
type process struct {
	command *exec.Cmd
	output  *output
	exited  chan struct{}
	cancel  context.CancelFunc
}

func (t Tunnel) arguments() []string {
	// With no --config it reads ~/.cloudflared/config.yml, whose ingress rules beat --url.
	arguments := []string{"tunnel", "--config=", "--no-autoupdate", "--metrics", "127.0.0.1:0", "--grace-period", "1s"}
	if !t.Quick() {
		arguments = append(arguments, "run")
	}
	arguments = append(arguments, "--url", t.Origin)
	if t.Name != "" {
		arguments = append(arguments, "--", t.Name)
	}
	return arguments
}

// keptVariables say how to reach Cloudflare, and as whom. cloudflared's other variables could
// change what the tunnel is or where it leads.
var keptVariables = []string{
	"TUNNEL_TRANSPORT_PROTOCOL", "TUNNEL_EDGE_IP_VERSION", "TUNNEL_EDGE_BIND_ADDRESS", "TUNNEL_REGION", "TUNNEL_ORIGIN_CERT", "TUNNEL_CRED_FILE",
}

func (t Tunnel) environment() []string {
	// Left to itself a quick tunnel tries only QUIC, which many offices block. The user's own value comes later, and so wins.
	variables := []string{"TUNNEL_TRANSPORT_PROTOCOL=auto"}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if !strings.HasPrefix(name, "TUNNEL_") || slices.Contains(keptVariables, name) {
			variables = append(variables, variable)
		}
	}
	if t.Token != "" {
		variables = append(variables, "TUNNEL_TOKEN="+t.Token) // every user can read arguments
	}
	return variables
}

func (t Tunnel) start(ctx context.Context) (*process, error) {
	ctx, cancel := context.WithCancel(ctx)
	p := &process{output: newOutput(t.Token), exited: make(chan struct{}), cancel: cancel}
	p.command = tiedCommand(ctx, t.Program, t.arguments())
	p.command.Env = t.environment()
	p.command.Stdout = p.output
	p.command.Stderr = p.output
	p.command.WaitDelay = stopPatience
	cut, err := startTied(p.command)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	go func() {
		defer close(p.exited)
		defer cut()
		_ = p.command.Wait() // its output says why it ended
	}()
	return p, nil
}

func (p *process) stop() {
	p.cancel()
	<-p.exited
}

// ready reports whether it has a connection to Cloudflare.
func (p *process) ready(ctx context.Context) bool {
	var answer struct{ ReadyConnections int }
	return p.ask(ctx, "/ready", &answer) == nil && answer.ReadyConnections > 0
}

// quickAddress returns once the address can be opened.
func (t Tunnel) quickAddress(ctx context.Context, p *process) (string, error) {
	var answer struct{ Hostname string }
	if err := p.ask(ctx, "/quicktunnel", &answer); err != nil {
		return "", fmt.Errorf("cloudflared did not tell its address: %w", err)
	}
	host := strings.ToLower(strings.TrimPrefix(answer.Hostname, "https://"))
	if !plainHost().MatchString(host) {
		return "", fmt.Errorf("cloudflared gave %q as its address", answer.Hostname)
	}
	if strings.HasSuffix(host, "."+quickZone) {
		awaitName(ctx, t.Clock, host, zoneServers(ctx))
	}
	return "https://" + host, ctx.Err()
}

func (p *process) ask(ctx context.Context, path string, answer any) error {
	address := p.output.metricsAddress()
	if address == "" {
		return os.ErrNotExist
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return err
	}
	response, err := ownMetrics.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(answer)
}

// Command bench measures the real program on the embedded platform, with its
// writes on disk. docs/reference/performance.md has the method.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

const (
	starts, prompts, approvals, polls = 11, 300, 200, 3000
	// settle lets the last turn's records be written before the next measurement.
	settle  = 20 * time.Millisecond
	idleFor = 3 * time.Second
)

type bench struct {
	binary, dir string
	url         string
	headers     map[string]string
	settings    []string
	processes   []*exec.Cmd
}

type part struct {
	name    string
	measure func(*bench)
}

var parts = []part{
	{"start", (*bench).measureStart}, {"service", (*bench).measureService}, {"streaming", (*bench).measureStreaming},
	{"media", (*bench).measureMedia}, {"tools", (*bench).measureTools}, {"updates", (*bench).measureUpdates}, {"schedules", (*bench).measureSchedules},
	{"board", (*bench).measureBoard}, {"cli", (*bench).measureCLI},
	{"peer", (*bench).measureBesidePeer}, {"growth", (*bench).measureGrowth}, {"crowd", (*bench).measureCrowd},
	{"agents", (*bench).measureAgents}, {"kills", (*bench).measureKills}, {"idle", (*bench).measureIdle},
}

func main() {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	if len(os.Args) < 2 || slices.ContainsFunc(os.Args[2:], func(name string) bool { return !slices.Contains(names, name) }) {
		log.Fatalf("usage: bench PATH-TO-AGENTCTL [%s]...", strings.Join(names, "|"))
	}
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = madeAtOnce
	// Beside the binary, because the system's temporary folder may be in memory.
	dir := must(os.MkdirTemp(filepath.Dir(os.Args[1]), "bench"))
	defer os.RemoveAll(dir)
	fmt.Printf("%-44s %9s %9s %9s\n", "", "p50", "p95", "target")
	for _, p := range parts {
		if len(os.Args) == 2 || slices.Contains(os.Args[2:], p.name) {
			p.run(&bench{binary: os.Args[1], dir: dir, headers: map[string]string{}})
		}
	}
}

func (p part) run(b *bench) {
	defer b.stopAll()
	p.measure(b)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *bench) measureStart() {
	var times []time.Duration
	for i := range starts {
		began := time.Now()
		b.startGateway("serve", fmt.Sprint("start-", i))
		b.call(http.MethodGet, "/health", "")
		times = append(times, time.Since(began))
		b.stopAll()
	}
	report("start to healthy, new data folder", times, 200*time.Millisecond)
}

// simulated is a T3 in this process.
type simulated struct {
	*sim.Server
	prompted <-chan time.Time
	// flags pair a connector with it.
	flags []string
	stop  func()
}

func (b *bench) startT3(name string) simulated {
	ctx, stop := context.WithCancel(context.Background())
	prompted := make(chan time.Time, 1)
	dir := filepath.Join(b.dir, name)
	t3 := must(sim.Open(sim.Config{BaseDir: dir, Protocol: 2, Clock: clockwork.NewRealClock(), OnPrompt: func(sim.Turn) { prompted <- time.Now() }}))
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	go t3.Serve(ctx, listener) //nolint:errcheck // a failure shows as a prompt that never arrives
	return simulated{t3, prompted, []string{"--t3-url", "http://" + listener.Addr().String(), "--t3-pairing-token", must(sim.NewPairing(dir))}, stop}
}

func (b *bench) measureService() {
	t3 := b.startT3("t3")
	defer t3.stop()
	up := b.startGateway("up", "service", t3.flags...)
	time.Sleep(idleFor)
	fresh := residentMiB(up)

	owner := b.becomeDevice()
	var times []time.Duration
	send := func(i int, text string) time.Duration {
		began := time.Now()
		b.call(http.MethodPost, "/v1/device/intents", fmt.Sprintf(`{"clientRequestId":"bench-%04d","intent":{"type":"agent_prompt","text":%q}}`, i, text))
		select {
		case at := <-t3.prompted:
			time.Sleep(settle)
			return at.Sub(began)
		case <-time.After(time.Minute):
			panic("a prompt did not reach T3")
		}
	}
	for i := range prompts {
		times = append(times, send(i, "run the tests"))
	}
	report("a device posts a prompt, until T3 has it", times, 5*time.Millisecond)

	b.measureApprovals(t3.Server, t3.prompted, owner)

	send(prompts, "APPROVE")
	stopped := len(b.call(http.MethodGet, "/v1/device/approvals", "").Get("providerApprovals").Array())
	times = nil
	for range polls {
		began := time.Now()
		b.call(http.MethodGet, "/v1/device/approvals", "")
		times = append(times, time.Since(began))
	}
	report(fmt.Sprintf("a device polls, with %d card open", stopped), times, time.Millisecond)
	time.Sleep(idleFor)
	fmt.Printf("%-44s %5.1f MiB %9s %5d MiB\n", "idle memory of up, after its start", fresh, "", 40)
	fmt.Printf("%-44s %5.1f MiB\n", "idle memory of up, after all of the above", residentMiB(up))
}

// becomeDevice makes later calls those of a new device on the main thread, and returns its owner's headers.
func (b *bench) becomeDevice() map[string]string {
	b.headers = map[string]string{"Authorization": "Bearer " + b.call(http.MethodPost, "/v1/users/dev", "").Get("apiToken.secret").String()}
	environmentID := b.call(http.MethodGet, "/v1/t3/environments", "").Get("environments.0.id").String()
	owner := b.headers
	b.headers = b.addDevice(environmentID, sim.MainThread).headers
	return owner
}

// addDevice returns a new device of this owner, set to a thread.
func (b *bench) addDevice(environmentID, threadID string) *bench {
	device := b.call(http.MethodPost, "/v1/devices", `{"label":"Bench"}`)
	b.call(
		http.MethodPut,
		"/v1/devices/"+device.Get("device.id").String()+"/config",
		fmt.Sprintf(`{"environmentId":%q,"threadId":%q}`, environmentID, threadID),
	)
	return b.as(map[string]string{"x-device-id": device.Get("device.id").String(), "x-device-secret": device.Get("secret").String()})
}

// command runs the program with a state folder of this name, and no rate limits.
func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), b.binary, args...)
	cmd.Env = []string{"AGENT_CONTROLLER_CONFIG_DIR=" + filepath.Join(b.dir, name), "T3CODE_HOME=" + filepath.Join(b.dir, "t3"), "ENABLE_DEV_TOKENS=1"}
	for _, class := range []string{"AUTH", "CONNECT_REDEEM", "CONNECTOR_WRITE", "DEVICE_HEARTBEAT", "DEVICE_READ", "DEVICE_WRITE", "USER_READ", "USER_WRITE"} {
		cmd.Env = append(cmd.Env, class+"_RATE_LIMIT=0")
	}
	cmd.Env = append(cmd.Env, b.settings...)
	return cmd
}

func (b *bench) startGateway(command, name string, args ...string) *exec.Cmd {
	cmd := b.command(name, append([]string{command, "--addr", "127.0.0.1:0"}, args...)...)
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	b.processes = append(b.processes, must(cmd, cmd.Start()))
	line := strings.Fields(must(out.ReadString('\n')))
	b.url = line[len(line)-1]
	return cmd
}

func (b *bench) stopAll() {
	for _, cmd := range b.processes {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	b.processes = nil
}

func (b *bench) call(method, path, body string) gjson.Result {
	status, reply := b.try(method, path, body)
	if status >= http.StatusMultipleChoices || !json.Valid(reply) {
		panic(fmt.Sprintf("%s %s: %d %s", method, path, status, reply))
	}
	return gjson.ParseBytes(reply)
}

func (b *bench) try(method, path, body string) (status int, reply []byte) {
	request := must(http.NewRequestWithContext(context.Background(), method, b.url+path, strings.NewReader(body)))
	for name, value := range b.headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func residentMiB(cmd *exec.Cmd) float64 {
	kib := must(exec.CommandContext(context.Background(), "ps", "-o", "rss=", "-p", strconv.Itoa(cmd.Process.Pid)).Output())
	return must(strconv.ParseFloat(string(bytes.TrimSpace(kib)), 64)) / 1024
}

func report(name string, times []time.Duration, target time.Duration) {
	slices.Sort(times)
	fmt.Printf("%-44s %6.2f ms %6.2f ms", name, milliseconds(times[len(times)/2]), milliseconds(times[len(times)*95/100]))
	if target > 0 {
		fmt.Printf(" %6.0f ms", milliseconds(target))
	}
	fmt.Println()
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

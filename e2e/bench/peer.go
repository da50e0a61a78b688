package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const (
	peerLaptops = 16
	healthEvery = 5 * time.Millisecond
)

// measureBesidePeer runs HAPI's benchmark too, if HAPI_BENCH names a folder that has it.
func (b *bench) measureBesidePeer() {
	var peer gjson.Result
	if script := filepath.Join(os.Getenv("HAPI_BENCH"), "run"); os.Getenv("HAPI_BENCH") == "" || !exists(script) {
		fmt.Println("\nHAPI_BENCH names no folder with HAPI's benchmark, so there are no ratios.")
	} else {
		printed := output(nil, "env", "NODE_OPTIONS=--import="+strconv.Quote(b.driverFile("hubTime.mjs")), must(filepath.Abs(script)))
		peer = gjson.Parse(must(sjson.Set(gjson.Get(printed.Raw, "..0").Raw, "readMs", gjson.Get(printed.Raw, "..1.readMs").Float())))
	}
	gateway, startup := b.startAndPoll("peer")
	time.Sleep(idleFor)
	idle := residentMiB(gateway)
	owner := b.signUp("peer")
	laptops := make([]enrolment, peerLaptops)
	for i := range laptops {
		laptops[i] = owner.enrol(1)
	}
	setup := must(
		json.Marshal(map[string]any{"address": b.url, "pid": gateway.Process.Pid, "authorization": owner.headers["Authorization"], "laptops": laptops}),
	)
	ours := output(setup, "node", "--experimental-websocket", "--no-warnings", b.driverFile("driver.mjs"))

	fmt.Printf("\n%-44s %9s %9s %9s  %s\n", "beside HAPI "+peer.Get("version").String(), "ours", "HAPI", "ratio", "target")
	row := func(name string, own float64, field, target string) {
		fmt.Printf("%-44s %9.3f", name, own)
		if peer.Exists() {
			theirs := peer.Get(field).Float()
			fmt.Printf(" %9.3f %9.2f  %s", theirs, own/theirs, target)
		}
		fmt.Println()
	}
	row("ms from send to the laptop side, p50", ours.Get("oneByOne.p50").Float(), "send_to_agent_ms.p50", "at most 1")
	row("the same, p95", ours.Get("oneByOne.p95").Float(), "send_to_agent_ms.p95", "")
	row("prompts a second, 32 senders", ours.Get("prompts.perSecond").Float(), "prompts_per_s", "at least 3")
	row("status reads a second", ours.Get("reads.perSecond").Float(), "reads_per_s", "")
	row("ms of processor time for each", ours.Get("reads.gatewayMs").Float(), "readMs", "at most 0.5")
	row("the same for /health, which reads nothing", ours.Get("emptyReads.gatewayMs").Float(), "readMs", "")
	row("MiB of idle memory", idle, "idle_rss_mib", "at most 0.2")
	row("ms from start to healthy", milliseconds(startup), "startup_ms", "at most 0.1")
	for _, phase := range []string{"prompts", "reads"} {
		fmt.Printf(
			"Each of the %s took %.3f ms of processor time in the gateway, and %.3f in the driver.\n",
			phase,
			ours.Get(phase+".gatewayMs").Float(),
			ours.Get(phase+".driverMs").Float(),
		)
	}
	fmt.Printf("Each of %d prompts arrived as one command; %d were posted again.\n", ours.Get("sent").Int(), ours.Get("repeats").Int())
}

func (b *bench) driverFile(name string) string {
	return must(filepath.Abs(filepath.Join(filepath.Dir(b.binary), "driver", name)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func output(input []byte, program string, args ...string) gjson.Result {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = os.Stderr
	return gjson.ParseBytes(must(cmd.Output()))
}

// startAndPoll times a start as the peer's benchmark does.
func (b *bench) startAndPoll(name string) (*exec.Cmd, time.Duration) {
	spare := must(new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0"))
	must(0, spare.Close())
	b.url = "http://" + spare.Addr().String()
	cmd := b.command(name, "serve", "--addr", spare.Addr().String())
	began := time.Now()
	b.processes = append(b.processes, must(cmd, cmd.Start()))
	for ; time.Since(began) < time.Minute; time.Sleep(healthEvery) {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(context.Background(), http.MethodGet, b.url+"/health", nil)))
		if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return cmd, time.Since(began)
		}
	}
	panic("the gateway did not become healthy")
}

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"agentcontroller/connector/repo/checkpoint"
)

// harness is the peers' benchmark with the real Claude Code, put together with our subjects of console/bench.
type harness struct {
	*bench
	folder   string
	subjects []string
}

// assemble returns false, and says why, where that benchmark cannot run.
func (b *bench) assemble(subjects ...string) (harness, bool) {
	source := os.Getenv("AGENTS_BENCH")
	if source == "" || !exists(filepath.Join(source, "run")) || os.Geteuid() != 0 {
		fmt.Println("\nSkipped: this part needs root, and AGENTS_BENCH to name a folder with the agents' benchmark.")
		return harness{}, false
	}
	if chosen := strings.Fields(os.Getenv("SUBJECTS")); len(chosen) > 0 {
		subjects = chosen
	}
	h := harness{b, must(filepath.Abs(must(os.MkdirTemp(b.dir, "agents")))), subjects}
	must(0, os.CopyFS(h.folder, os.DirFS(source)))
	h.move("subjects.mjs", "rivals.mjs")
	must(0, os.CopyFS(h.folder, os.DirFS(filepath.Join(filepath.Dir(b.binary), "driver"))))

	// Its isolation hides all but what npm has installed.
	h.write("agentctl/agentctl", must(os.ReadFile(b.binary)))
	h.write("agentctl/package.json", []byte(`{"name":"agentctl","version":"0.0.0","bin":"agentctl"}`))
	manifest := must(os.ReadFile(filepath.Join(h.folder, "package.json")))
	h.write("package.json", must(sjson.SetBytes(manifest, "dependencies.agentctl", "file:"+filepath.Join(h.folder, "agentctl"))))
	return h, true
}

func (h harness) move(from, to string) {
	must(0, os.Rename(filepath.Join(h.folder, from), filepath.Join(h.folder, to)))
}

func (h harness) write(name string, data []byte) {
	path := filepath.Join(h.folder, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, data, 0o600))
}

// run leaves the whole report beside the binary.
func (h harness) run(part string) gjson.Result {
	cmd := exec.CommandContext(context.Background(), filepath.Join(h.folder, "run"), h.subjects...)
	cmd.Env = append(os.Environ(), "PARTS="+part, "npm_config_install_links=true")
	cmd.Stderr = os.Stderr
	results, err := cmd.Output()
	if !gjson.ValidBytes(results) {
		panic(fmt.Sprint("the agents' benchmark gave no report: ", err))
	}
	path := filepath.Join(filepath.Dir(h.binary), "agents-"+part+".json")
	must(0, os.WriteFile(path, results, 0o600))
	fmt.Printf("\nThe whole report is in %s.\n", path)
	return gjson.ParseBytes(results)
}

// figure is a row of a table. Ours is to be at most limit, or limit times that of another subject.
type figure struct {
	name, field string
	limit       float64
	times       string
	untargeted  bool
}

func (b *bench) measureAgents() {
	h, ready := b.assemble("bare", "hapi", "ours")
	if !ready {
		return
	}
	results := h.run("cost")
	h.table(results, []figure{
		{name: "own MiB of PSS with five sessions", field: "cost.memory.five_sessions.own.pss_mib", limit: 0.125, times: "hapi"},
		{name: "  of which no file backs", field: "cost.memory.five_sessions.own.anon_mib", untargeted: true},
		{name: "ms from a new session to the model", field: "cost.new_session_to_model_ms.p50", limit: 1.15, times: "bare"},
		{name: "ms from a first word to the client", field: "cost.stream.first_byte_to_client_ms.p50", limit: 30},
		{name: "ms from a warm prompt to the model", field: "cost.prompt_to_model_ms.p50", limit: 1, times: "hapi"},
		{name: "ms until an approval is shown", field: "cost.approval_to_client_ms.p50", limit: 1, times: "hapi"},
		{name: "ms from an answer to the model", field: "cost.answer_to_model_ms.p50", limit: 1, times: "hapi"},
		{name: "own ms of CPU for 2,000 deltas", field: "cost.stream.own_cpu_ms.p50", limit: 1, times: "hapi"},
		{name: "  events that the client got of them", field: "cost.stream.client_events.p50", untargeted: true},
		{name: "load average at the end", field: "cost.load_average_1m", untargeted: true},
	})
	report("a checkpoint, in our prompt and our answer", b.timeCheckpoints(), 0)
	for _, name := range h.subjects {
		if failure := results.Get(name + ".cost.failed"); failure.Exists() {
			fmt.Printf("%s failed: %s\n", name, failure)
		}
	}
}

// timeCheckpoints takes them of a folder that grows as the benchmark's does, by an empty file each time.
func (b *bench) timeCheckpoints() (times []time.Duration) {
	const count = 20
	ctx := context.Background()
	folder := must(filepath.Abs(must(os.MkdirTemp(b.dir, "project"))))
	store := checkpoint.New(filepath.Dir(folder), checkpoint.DefaultLimits, clockwork.NewRealClock())
	defer store.Close()
	for i := range count {
		must(0, os.WriteFile(filepath.Join(folder, fmt.Sprint("made-", i)), nil, 0o600))
		time.Sleep(settle)
		began := time.Now()
		snapshot, _, err := store.Take(ctx, checkpoint.Folder{Path: folder})
		must(0, err)
		must(0, store.Add(ctx, &checkpoint.Checkpoint{Cause: fmt.Sprint(i), Folder: folder, Snapshot: snapshot}))
		times = append(times, time.Since(began))
	}
	return times
}

func (b *bench) measureIdle() {
	h, ready := b.assemble("ours")
	if !ready {
		return
	}
	h.move("idle.mjs", "bench.mjs")
	h.table(h.run("idle"), []figure{
		{name: "own ms of CPU in 15 idle minutes", field: "own_cpu_ms", limit: 500},
		{name: "agents still running, of five", field: "agents_left", limit: 0},
		{name: "own MiB of PSS then", field: "own_pss_mib", untargeted: true},
	})
}

func (h harness) table(results gjson.Result, figures []figure) {
	fmt.Printf("%-44s", "")
	for _, name := range h.subjects {
		fmt.Printf(" %9s", name)
	}
	fmt.Println("  target")
	for _, f := range figures {
		fmt.Printf("%-44s", f.name)
		for _, name := range h.subjects {
			fmt.Printf(" %9.5s", results.Get(name+"."+f.field).Raw)
		}
		fmt.Println(" ", f.verdict(results))
	}
}

func (f figure) verdict(results gjson.Result) string {
	ours := results.Get("ours." + f.field)
	other := results.Get(f.times + "." + f.field)
	value := ours.Float()
	target := fmt.Sprint("at most ", f.limit)
	switch {
	case f.untargeted || !ours.Exists() || (f.times != "" && !other.Exists()):
		return ""
	case f.times != "":
		value /= other.Float()
		target = fmt.Sprintf("%.3f × %s, %s", value, f.times, target)
	}
	if value > f.limit {
		return target + ": MISSED"
	}
	return target + ": met"
}

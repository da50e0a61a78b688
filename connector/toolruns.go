package connector

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"agentcontroller/connector/journal"
	"agentcontroller/connector/tools"
	"agentcontroller/shared/protocol"
)

const (
	// maxToolAskers bounds the requests that wait for a tool. The gateway posts any beyond it again.
	maxToolAskers = 64
	// A reply is kept for its later parts and for repeats.
	keepReplyFor = 2 * time.Minute
	maxKeptBytes = 64 << 20
	// longestToolRun holds whatever deadline the gateway gives.
	longestToolRun = 10 * time.Minute
)

// ToolsFile defines the tools of the connector that runs on this folder.
func (f Folder) ToolsFile() tools.File { return tools.File(filepath.Join(string(f), "tools.json")) }

// toolRuns answers the gateway's requests for the machine's tools, apart from all that goes to a host.
type toolRuns struct {
	x    *dispatcher
	host *tools.Host

	mu sync.Mutex
	// askers holds the requests in hand, and runs what they ask about.
	askers map[string]bool
	runs   map[string]*toolRun
	// kept lists the runs that have ended, oldest first.
	kept      []string
	keptBytes int
}

type toolRun struct {
	// reply is set before done closes.
	reply []byte
	done  chan struct{}
}

func (x *dispatcher) offerTools() {
	host := tools.NewHost(cmp.Or(x.ToolsFile, x.Folder.ToolsFile()), x.Clock, x.Log)
	x.tools = &toolRuns{x: x, host: host, askers: map[string]bool{}, runs: map[string]*toolRun{}}
	x.running.Go(func() { host.Run(x.life, x.link.Replica.Offer) })
}

// answer does not wait.
func (t *toolRuns) answer(request protocol.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.askers[request.RequestID] || len(t.askers) >= maxToolAskers {
		return
	}
	t.askers[request.RequestID] = true
	t.x.running.Go(func() {
		// With no answer, the gateway asks again.
		if part, ok := t.part(request); ok {
			t.x.link.Answer(protocol.Outcome{RequestID: request.RequestID, Status: protocol.StatusCompleted, Tool: &part})
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.askers, request.RequestID)
	})
}

func (t *toolRuns) part(request protocol.Request) (_ protocol.ToolPart, ok bool) {
	payload := request.Payload
	err := error(nil)
	if request.PayloadURL != "" {
		payload, err = t.x.gateway.Payload(t.x.life, request.PayloadURL)
	}
	asked := payload.Tool
	if err != nil || asked == nil || asked.ID == "" || asked.Part < 0 || asked.Part >= protocol.MaxToolParts {
		return protocol.ToolPart{}, false
	}
	t.mu.Lock()
	run, known := t.runs[asked.ID]
	if !known && asked.Part == 0 {
		run = &toolRun{done: make(chan struct{})}
		t.runs[asked.ID] = run
	}
	t.mu.Unlock()
	if run == nil {
		return protocol.ToolPart{}, true // an empty part says that the reply is lost
	}
	if !known {
		run.reply = t.run(request, *asked)
		close(run.done)
		t.keep(asked.ID)
	}
	<-run.done
	rest := run.reply[min(asked.Part*protocol.ToolPartBytes, len(run.reply)):]
	return protocol.ToolPart{Data: rest[:min(len(rest), protocol.ToolPartBytes)], More: len(rest) > protocol.ToolPartBytes}, t.x.life.Err() == nil
}

// keep drops the oldest replies to make room. A write's is in the journal too, unless it is large.
func (t *toolRuns) keep(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, id)
	t.keptBytes += len(t.runs[id].reply)
	for t.keptBytes > maxKeptBytes {
		t.forget(t.kept[0])
	}
	t.x.Clock.AfterFunc(keepReplyFor, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.forget(id)
	})
}

func (t *toolRuns) forget(id string) {
	if i := slices.Index(t.kept, id); i >= 0 {
		t.kept = slices.Delete(t.kept, i, i+1)
		t.keptBytes -= len(t.runs[id].reply)
		delete(t.runs, id)
	}
}

// run lists, reads a page or calls. A write is in the journal before it starts, and is never started again.
func (t *toolRuns) run(request protocol.Request, asked protocol.ToolRequest) []byte {
	x := t.x
	key := "tool/" + asked.ID
	left := min(request.DeadlineAt.Sub(x.link.Now()), longestToolRun)
	switch entry, err := x.journal.Get(key); {
	case entry.ToolReply != nil:
		return entry.ToolReply
	case err != nil || entry.Begun:
		return toolFailure(protocol.ToolFailed, "The call was cut off on the machine, and is never repeated.", true)
	case left <= 0:
		return toolFailure(protocol.ToolTimeout, "The request reached the machine too late, and did not run.", false)
	}
	ctx, cancel := context.WithCancel(x.life)
	defer cancel()
	defer x.Clock.AfterFunc(left, cancel).Stop()
	switch request.Method {
	case protocol.MethodListTools:
		return t.host.List(ctx, asked.Source).Encode()
	case protocol.MethodReadApp:
		return t.host.App(ctx, asked).Encode()
	}
	begun := false
	reply := t.host.Call(ctx, asked, func() error {
		// Timers stand still while the machine sleeps.
		if !x.link.Now().Before(request.DeadlineAt) {
			return errors.New("its deadline has passed")
		}
		err := x.journal.Update(func(e *journal.Entry) {
			e.Begun = true
			e.StoredAt = x.Clock.Now()
		}, key)
		begun = err == nil
		return err
	}).Encode()
	if begun && len(reply) <= protocol.ToolPartBytes {
		if err := x.journal.Note(func(e *journal.Entry) { e.ToolReply = reply }, key); err != nil {
			x.Log.Error("Cannot write the journal.", "error", err)
		}
	}
	return reply
}

func toolFailure(code, message string, mayHaveRun bool) []byte {
	return protocol.ToolReply{Error: &protocol.ToolError{Code: code, Message: message, MayHaveRun: mayHaveRun}}.Encode()
}

package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/mcptools"
)

const (
	rereadEvery = 2 * time.Second
	// idleLife is how long a server that nobody uses keeps running.
	idleLife = 10 * time.Minute
)

// toolServer has the tools of one source: a program with actions, or a stdio MCP server.
type toolServer interface {
	list(ctx context.Context) (protocol.ToolList, error)
	// call is only for a tool that list has just given.
	call(ctx context.Context, name string, arguments json.RawMessage) (protocol.ToolResult, error)
}

// Host runs the sources of a file, which it reads afresh for each use.
type Host struct {
	file  File
	clock clockwork.Clock
	log   *slog.Logger

	mu      sync.Mutex
	servers map[string]*stdioServer
	closed  bool
	running sync.WaitGroup
}

// NewHost starts nothing until a source is used.
func NewHost(file File, clock clockwork.Clock, log *slog.Logger) *Host {
	return &Host{file: file, clock: clock, log: log, servers: map[string]*stdioServer{}}
}

// Run announces the sources and stops idle servers, until ctx ends. Then it closes the host.
func (h *Host) Run(ctx context.Context, announce func([]protocol.ToolSource)) {
	defer h.Close()
	ticker := h.clock.NewTicker(rereadEvery)
	defer ticker.Stop()
	for warned := ""; ctx.Err() == nil; {
		sources, err := h.file.Read()
		if err != nil && err.Error() != warned {
			h.log.Warn("No tools are offered until their file is mended.", "error", err)
		}
		warned = fmt.Sprint(err)
		announce(sources.Announce())
		h.stopServers(func(name string, s *stdioServer) bool {
			return !reflect.DeepEqual(sources[name], s.source) || (s.users == 0 && h.clock.Since(s.lastUsed) > idleLife)
		})
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
		}
	}
}

// Close stops every server, and waits for them.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.stopServers(func(string, *stdioServer) bool { return true })
	h.running.Wait()
}

func (h *Host) stopServers(unwanted func(name string, s *stdioServer) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, server := range h.servers {
		if unwanted(name, server) {
			h.retire(name)
		}
	}
}

// retire lets the calls in hand finish, since cutting off a write would leave its outcome unknown.
func (h *Host) retire(name string) {
	if server := h.servers[name]; server != nil && (server.users == 0 || h.closed) {
		server.stop()
	}
	delete(h.servers, name)
}

// List gives a source's tools and account.
func (h *Host) List(ctx context.Context, name string) protocol.ToolReply {
	return h.use(ctx, name, func(_ Source, _ toolServer, list protocol.ToolList) (protocol.ToolReply, error) {
		return protocol.ToolReply{List: &list}, nil
	})
}

// Call runs a tool, if it and its account are still the ones that were granted. A write starts only after beforeWrite.
func (h *Host) Call(ctx context.Context, asked protocol.ToolRequest, beforeWrite func() error) protocol.ToolReply {
	return h.use(ctx, asked.Source, func(source Source, server toolServer, list protocol.ToolList) (reply protocol.ToolReply, err error) {
		i := slices.IndexFunc(list.Tools, func(t protocol.Tool) bool { return t.Name == asked.Name })
		switch {
		case i < 0 || list.Tools[i].Hash() != asked.Hash:
			return reply, refusal(protocol.ToolChanged, "The tool's definition on the machine has changed.")
		case list.Account != asked.Account:
			return reply, refusal(protocol.ToolSignIn, "The machine is now signed in as %s, and this call was meant for %s.", list.Account, asked.Account)
		case !list.Tools[i].ReadOnly:
			if err := beforeWrite(); err != nil {
				return reply, refusal(protocol.ToolFailed, "The call was not started: %v.", err)
			}
		}
		result, err := server.call(ctx, asked.Name, asked.Arguments)
		if err != nil {
			return reply, explain(ctx, err, true)
		}
		mask := replacer(source.secrets(false)).Replace
		if result.IsError {
			mask = source.maskError
		}
		result.Content = maskJSON(result.Content, mask)
		result.StructuredContent = maskJSON(result.StructuredContent, mask)
		result.Meta = maskJSON(result.Meta, mask)
		return protocol.ToolReply{Result: &result}, nil
	})
}

// App gives the page of a tool, if that is still the one that ran.
func (h *Host) App(ctx context.Context, asked protocol.ToolRequest) protocol.ToolReply {
	return h.use(ctx, asked.Source, func(source Source, server toolServer, list protocol.ToolList) (protocol.ToolReply, error) {
		i := slices.IndexFunc(list.Tools, func(t protocol.Tool) bool { return t.Name == asked.Name && t.Hash() == asked.Hash && t.AppURI() != "" })
		stdio, isStdio := server.(*stdioServer)
		if i < 0 || !isStdio {
			return protocol.ToolReply{}, refusal(protocol.ToolChanged, "The tool's definition on the machine has changed.")
		}
		html, err := mcptools.ReadApp(ctx, stdio.session, list.Tools[i].AppURI())
		return protocol.ToolReply{App: replacer(source.secrets(false)).Replace(html)}, err
	})
}

// use is the one way from a source to the gateway, so it masks lists and errors.
func (h *Host) use(ctx context.Context, name string, work func(Source, toolServer, protocol.ToolList) (protocol.ToolReply, error)) (reply protocol.ToolReply) {
	sources, err := h.file.Read()
	source, defined := sources[name]
	switch {
	case err != nil:
		return protocol.ToolReply{Error: refusal(protocol.ToolUnreachable, "The machine's file of tools has a mistake. There, agentctl tools list says which.")}
	case !defined:
		return protocol.ToolReply{Error: refusal(protocol.ToolUnreachable, "The machine has no tools called %.40q.", name)}
	}
	source = source.complete()
	var server toolServer = program{source}
	if source.Actions == nil {
		stdio, release := h.acquire(name, source)
		defer release()
		server = stdio
	}
	list, err := server.list(ctx)
	if err == nil {
		maskList(list, source.secrets(false))
		reply, err = work(source, server, list)
	}
	if err != nil {
		problem := *explain(ctx, err, false)
		problem.Message = source.errorLine(problem.Message)
		return protocol.ToolReply{Error: &problem}
	}
	return reply
}

func maskList(list protocol.ToolList, secrets []string) {
	mask := replacer(secrets).Replace
	for i := 0; i < len(list.Tools) && len(secrets) > 0; i++ {
		t := &list.Tools[i]
		t.Title = mask(t.Title)
		t.Description = mask(t.Description)
		t.InputSchema = maskJSON(t.InputSchema, mask)
		t.Meta = maskJSON(t.Meta, mask)
	}
}

func (h *Host) acquire(name string, source Source) (server *stdioServer, release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	server = h.servers[name]
	if server == nil || server.hasEnded() || !reflect.DeepEqual(server.source, source) {
		h.retire(name)
		server = h.start(source)
		h.servers[name] = server
	}
	server.users++
	return server, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		server.users--
		server.lastUsed = h.clock.Now()
		if server.users == 0 && h.servers[name] != server {
			server.stop()
		}
	}
}

func (h *Host) start(source Source) *stdioServer {
	life, stop := context.WithCancel(context.Background())
	server := &stdioServer{source: source, stop: stop, started: make(chan struct{}), ended: make(chan struct{})}
	if h.closed {
		server.failure = refusal(protocol.ToolUnreachable, "The connector is stopping.")
		close(server.started)
		return server
	}
	h.running.Go(func() {
		if said := server.run(life); said != "" && (life.Err() == nil || server.failure != nil) {
			h.log.Warn("An MCP server has ended.", "command", source.Command, "said", source.errorLine(said))
		}
	})
	return server
}

func explain(ctx context.Context, err error, mayHaveRun bool) *protocol.ToolError {
	if known, ok := errors.AsType[*protocol.ToolError](err); ok {
		return known
	}
	if ctx.Err() != nil {
		return &protocol.ToolError{
			Code:       protocol.ToolTimeout,
			Message:    "The tool on the machine was stopped: its time ran out, or the connector ended.",
			MayHaveRun: mayHaveRun,
		}
	}
	return &protocol.ToolError{Code: protocol.ToolFailed, Message: "The tool on the machine failed: " + err.Error(), MayHaveRun: mayHaveRun}
}

func refusal(code, format string, values ...any) *protocol.ToolError {
	return &protocol.ToolError{Code: code, Message: fmt.Sprintf(format, values...)}
}

func uncertain(code, format string, values ...any) *protocol.ToolError {
	return &protocol.ToolError{Code: code, Message: fmt.Sprintf(format, values...), MayHaveRun: true}
}

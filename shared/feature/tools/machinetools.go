package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
)

const (
	// replyTravel is kept back from a machine's time, so that its own word about a timeout arrives before we give up.
	replyTravel = 2 * time.Second
	// redialWait is the pause while a link is being made again.
	redialWait = 250 * time.Millisecond
	// maxInlineToolRequest leaves room for the frame around it.
	maxInlineToolRequest = protocol.MaxFrameBytes - 2000
)

// machineSources lists the providers that a machine has announced.
func machineSources(env environment.Environment) []protocol.ToolSource {
	if env.Workspace == nil {
		return nil
	}
	return env.Workspace.ToolSources
}

// machineServer reaches a source through its machine's connector.
type machineServer struct {
	*Feature
	connection tool.Connection
}

func (p machineServer) list(ctx context.Context) (protocol.ToolList, error) {
	reply, err := p.exchange(ctx, protocol.MethodListTools, protocol.ToolRequest{ID: ident.New("list")})
	list := *cmp.Or(reply.List, &protocol.ToolList{})
	if len(list.Tools) > protocol.MaxTools {
		return protocol.ToolList{}, errMachineGarbled
	}
	return list, err
}

func (p machineServer) call(ctx context.Context, call tool.Call) (protocol.ToolResult, error) {
	reply, err := p.exchange(ctx, protocol.MethodCallTool, protocol.ToolRequest{
		ID: call.ID, Name: call.Tool, Hash: call.Version, Account: string(p.connection.Account), Arguments: call.Arguments,
	})
	return *cmp.Or(reply.Result, &protocol.ToolResult{}), err
}

func (machineServer) close() {}

var errMachineGarbled = &protocol.ToolError{
	Code:       protocol.ToolFailed,
	Message:    "The machine's answer was lost on its way, or cannot be read.",
	MayHaveRun: true,
}

// exchange puts a request, and fetches its reply part by part.
func (p machineServer) exchange(ctx context.Context, method string, asked protocol.ToolRequest) (reply protocol.ToolReply, err error) {
	env, _, err := environment.Records.Find(ctx, p.Table, string(p.connection.EnvironmentID))
	if err != nil {
		return reply, err
	}

	left := p.Settings.ToolTimeout()
	if deadline, bounded := ctx.Deadline(); bounded {
		left = time.Until(deadline)
	}
	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	asked.Source = strings.TrimPrefix(p.connection.Service, tool.LaptopPrefix)
	request := protocol.Request{Method: method, DeadlineAt: p.Clock.Now().Add(max(left-replyTravel, left/2)), Payload: protocol.Payload{Tool: &asked}}
	if protocol.Size(request) > maxInlineToolRequest {
		key := env.UserID + "/toolrequests/" + asked.ID
		defer func() { p.Warn(ctx, "delete a blob", p.Blobs.Delete(context.WithoutCancel(ctx), key)) }()
		if err := p.PutJSON(ctx, key, request.Payload); err != nil {
			return reply, err
		}
		request.Payload = protocol.Payload{}
		if request.PayloadURL, err = p.Blobs.SignGet(ctx, key, "application/json", commands.PayloadLinkLife); err != nil {
			return reply, err
		}
	}
	var whole []byte
	for number := 1; number <= protocol.MaxToolParts; number++ {
		part, err := p.askForPart(ctx, env, request, number > 1)
		if err != nil {
			return reply, err
		}
		whole = append(whole, part.Data...)
		if !part.More {
			break
		}
		request.PayloadURL = ""
		request.Payload.Tool = &protocol.ToolRequest{ID: asked.ID, Part: number}
	}
	switch {
	case json.Unmarshal(whole, &reply) != nil || reply == protocol.ToolReply{}:
		return reply, errMachineGarbled
	case reply.Error != nil:
		return reply, reply.Error
	}
	return reply, nil
}

// askForPart posts until it is answered, also across reconnects, since the machine's journal makes a repeat harmless.
func (p machineServer) askForPart(ctx context.Context, first environment.Environment, request protocol.Request, posted bool) (protocol.ToolPart, error) {
	request.RequestID = ident.New(machines.AskPrefix)
	for env := first; ctx.Err() == nil; {
		wait := redialWait
		switch linked := env.Online(p.Now()) && env.Link.ConnectionID != ""; {
		case env.ConnectorID != first.ConnectorID || env.Link.Hello.JournalID != first.Link.Hello.JournalID:
			return protocol.ToolPart{}, &protocol.ToolError{
				Code:       protocol.ToolUnreachable,
				Message:    "The machine's connector was replaced or revoked.",
				MayHaveRun: posted,
			}
		case linked && !p.machines.PostToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, request)):
			posted = true
			wait = machines.AskEvery
		case !posted:
			return protocol.ToolPart{}, &protocol.ToolError{Code: protocol.ToolUnreachable, Message: "The machine that has this tool is not connected."}
		}
		outcome, answered, err := p.machines.AwaitReply(ctx, env.ID, request.RequestID, wait)
		if answered {
			return *cmp.Or(outcome.Tool, &protocol.ToolPart{}), nil
		}
		if err == nil {
			env, _, err = environment.Records.Find(ctx, p.Table, first.ID)
		}
		if err != nil && ctx.Err() == nil {
			return protocol.ToolPart{}, err
		}
	}
	return protocol.ToolPart{}, &protocol.ToolError{Code: protocol.ToolTimeout, Message: "The machine did not answer in time.", MayHaveRun: posted}
}

func machineServices(env environment.Environment) (services []tool.Service) {
	for _, source := range machineSources(env) {
		services = append(services, tool.Service{
			Service: tool.LaptopPrefix + strings.ToLower(source.Name), Name: source.Name, Description: source.Description, Kind: tool.Laptop,
		})
	}
	return services
}

func (p machineServer) readApp(ctx context.Context, call tool.Call) (string, error) {
	reply, err := p.exchange(ctx, protocol.MethodReadApp, protocol.ToolRequest{ID: "app_" + call.ID, Name: call.Tool, Hash: call.Version})
	return reply.App, err
}

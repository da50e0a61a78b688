package app

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// appWithin is for reading and storing a tool's page, while the call's own end waits to be stored.
const appWithin = 10 * time.Second

// appProvider is a toolProvider whose tools can have pages.
type appProvider interface {
	// readApp gives the page of the call's tool.
	readApp(ctx context.Context, call tool.Call) (html string, err error)
}

func (p remoteProvider) readApp(ctx context.Context, call tool.Call) (string, error) {
	return p.session.ReadApp(ctx, call.AppURI)
}

func (p laptopProvider) readApp(ctx context.Context, call tool.Call) (string, error) {
	reply, err := p.exchange(ctx, protocol.MethodReadApp, protocol.ToolRequest{ID: "app_" + call.ID, Name: call.Tool, Hash: call.Version})
	return reply.App, err
}

// publishApp puts the page of an agent's call on its thread. The call has happened, so nothing here fails it.
func (a *App) publishApp(ctx context.Context, provider toolProvider, c tool.Connection, call tool.Call, result protocol.ToolResult) {
	reader, hasPages := provider.(appProvider)
	if !hasPages || call.AppURI == "" || call.By.Type != audit.Agent || result.IsError {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, appWithin)
	defer cancel()
	html, err := reader.readApp(ctx, call)
	if err == nil {
		err = a.storeApp(ctx, c, call, part.AppContent{HTML: html, Arguments: call.Arguments, Result: result})
	}
	a.warn(ctx, "publish a tool's app", err)
}

func (a *App) storeApp(ctx context.Context, c tool.Connection, call tool.Call, content part.AppContent) error {
	data, err := wire.Encode(content)
	if err != nil {
		return err
	}
	if len(data) > protocol.MaxAppBytes {
		return fault.New(fault.TooLarge, "app_too_large", "The app and its result are over the limit of %d MiB.", protocol.MaxAppBytes>>20)
	}
	p := threadOf(call.Place).New(part.AppType, call.Title, a.Now())
	sum := sha256.Sum256(data)
	p.Expect(int64(len(data)), hex.EncodeToString(sum[:]))
	p.MediaType = protocol.AppMediaType
	p.App = &part.App{Identity: call.Identity, AppView: part.AppView{
		InvocationID: call.ID, Service: call.Service, ConnectionID: c.ID, ConnectionName: c.Name, Tool: call.Tool, ToolVersion: call.Version, ResourceURI: call.AppURI,
	}}
	if err := a.update(ctx, func(tx *table.Tx, _ wire.Time) error { return a.reservePart(ctx, tx, p) }); err != nil {
		return err
	}
	if err := a.Blobs.Put(ctx, p.Blob, data); err != nil {
		return err
	}
	return a.publishPart(ctx, p, call.By)
}

// PublishedApp is an app as it was published.
type PublishedApp struct {
	App part.AppView `json:"app"`
	part.AppContent
}

// PublishedApp reads an app's page, with the call that it shows.
func (a *App) PublishedApp(ctx context.Context, on part.Thread, id string) (out PublishedApp, err error) {
	p, _, err := a.ownPart(ctx, a.Table, on, id, part.AppType)
	if err == nil {
		_, err = a.verifyPart(ctx, p)
	}
	if err != nil {
		return out, err
	}
	out.App = p.App.AppView
	err = a.getJSON(ctx, p.Blob, &out.AppContent)
	return out, err
}

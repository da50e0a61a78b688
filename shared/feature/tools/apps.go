package tools

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/parts"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// appWithin is for reading and storing a tool's page, while the call's own end waits to be stored.
const appWithin = 10 * time.Second

// appServer is a toolProvider whose tools can have pages.
type appServer interface {
	// readApp gives the page of the call's tool.
	readApp(ctx context.Context, call tool.Call) (html string, err error)
}

// publishApp puts the page of an agent's call on its thread. The call has happened, so nothing here fails it.
func (f *Feature) publishApp(ctx context.Context, server toolServer, c tool.Connection, call tool.Call, result protocol.ToolResult) {
	reader, hasPages := server.(appServer)
	if !hasPages || call.AppURI == "" || call.By.Type != audit.Agent || result.IsError {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, appWithin)
	defer cancel()
	html, err := reader.readApp(ctx, call)
	if err == nil {
		err = f.storeApp(ctx, c, call, part.AppContent{HTML: html, Arguments: call.Arguments, Result: result})
	}
	f.Warn(ctx, "publish a tool's app", err)
}

func (f *Feature) storeApp(ctx context.Context, c tool.Connection, call tool.Call, content part.AppContent) error {
	data, err := wire.Encode(content)
	if err != nil {
		return err
	}
	if len(data) > protocol.MaxAppBytes {
		return fault.New(fault.TooLarge, "app_too_large", "The app and its result are over the limit of %d MiB.", protocol.MaxAppBytes>>20)
	}
	p := parts.ThreadOf(call.Place).New(part.AppType, call.Title, f.Now())
	sum := sha256.Sum256(data)
	p.Expect(int64(len(data)), hex.EncodeToString(sum[:]))
	p.MediaType = protocol.AppMediaType
	p.App = &part.App{Identity: call.Identity, AppView: part.AppView{
		InvocationID:   call.ID,
		Service:        call.Service,
		ConnectionID:   c.ID,
		ConnectionName: c.Name,
		Tool:           call.Tool,
		ToolVersion:    call.Version,
		ResourceURI:    call.AppURI,
	}}
	if err := f.Update(ctx, func(tx *table.Tx, _ wire.Time) error { return f.parts.Reserve(ctx, tx, p) }); err != nil {
		return err
	}
	if err := f.Blobs.Put(ctx, p.Blob, data); err != nil {
		return err
	}
	return f.parts.Publish(ctx, p, call.By)
}

// PublishedApp is an app as it was published.
type PublishedApp struct {
	App part.AppView `json:"app"`
	part.AppContent
}

// PublishedApp reads an app's page, with the call that it shows.
func (f *Feature) PublishedApp(ctx context.Context, on part.Thread, id string) (out PublishedApp, err error) {
	p, _, err := f.parts.Own(ctx, f.Table, on, id, part.AppType)
	if err == nil {
		_, err = f.parts.Verify(ctx, p)
	}
	if err != nil {
		return out, err
	}
	out.App = p.App.AppView
	err = f.GetJSON(ctx, p.Blob, &out.AppContent)
	return out, err
}

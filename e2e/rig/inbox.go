package rig

import (
	"net/url"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

func (l *Laptop) ThreadPath(threadID string) string {
	return "/v1/t3/environments/" + l.ID + "/threads/" + threadID
}

func (c Caller) AwaitInbox(count int) (items []gjson.Result) {
	c.T.Helper()
	Until(c.T, "the inbox is as expected", func() bool {
		items = c.Get("/v1/inbox").Is(200).Get("items").Array()
		return len(items) == count
	})
	return items
}

// Raise has someone at the laptop type a prompt that blocks, and returns its item, escaped id and all.
func (l *Laptop) Raise(text string) (item gjson.Result, escapedID string) {
	l.T3.Type(sim.MainThread, text)
	item = l.Owner.AwaitInbox(1)[0]
	return item, url.PathEscape(item.Get("id").String())
}

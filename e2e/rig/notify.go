package rig

import (
	"slices"
)

// Notifications lists the kinds that the owner was told of, dismissed or not, oldest first. Credentials are left out.
func (c Caller) Notifications() []string {
	kinds := c.Get("/v1/notifications?after=0&limit=100&includeDismissed=true").Is(200).Texts("notifications.#.kind")
	return slices.DeleteFunc(kinds, func(kind string) bool { return kind == "credential.created" })
}

// AddIdleLaptop enrols a connector that never dials, and returns a way to raise holds for it.
func (w *World) AddIdleLaptop() (hold func() (commandID string)) {
	enrolled := w.Nobody.Post("/v1/connectors/enroll", Object{"code": w.Owner.ConnectCode(""), "protocolVersion": 2}).Is(201)
	there := Object{"environmentId": enrolled.Text("environment.id"), "threadId": "thread"}
	desk := w.Owner.AddDevice("agent-controller", enrolled.Text("environment.id"), "thread")
	return func() string { return desk.Submit(Shell("sudo true"), there) }
}

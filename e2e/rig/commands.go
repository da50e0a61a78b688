package rig

import (
	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

// Typist is a device that may type into terminals, which no built-in profile allows.
func (l *Laptop) Typist() Caller {
	l.Owner.Post("/v1/device-profiles", Object{"id": "typist", "capabilities": []string{"terminal_input"}}).Is(201)
	return l.Owner.AddDevice("typist", l.ID, sim.MainThread)
}

func TerminalInput(data string) Object {
	return Object{"type": "terminal_input", "terminalId": "term-1", "cwd": "/simulated", "data": data}
}

func (l *Laptop) Hurried() Caller { return l.Desk.With("Prefer", "respond-async") }

func (l *Laptop) Hold(by Caller, command string) string {
	held := by.Intend(Shell(command)).Is(200)
	assert.Equal(l.T, "approval_required", held.Text("command.status"))
	return held.Text("command.id")
}

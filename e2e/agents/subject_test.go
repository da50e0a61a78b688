//go:build linux

package agents

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// subject is one host or agent that the suite runs on. Each agent's file adds its own.
type subject struct {
	name string
	// instanceID is the agent's. T3 Code's threads take its default.
	instanceID string
	// program is the real one that it needs, if any.
	program string
	// t3Protocol is set for the simulated T3 Code.
	t3Protocol int
	// setUp points the agent at the scripted model, as a user's own settings would. It runs before the connector starts.
	setUp func(l *laptop)
	// defaultModel is the one that those settings choose. The model hears otherModel as a name that holds it.
	defaultModel, otherModel string
	// lacks lists the abilities that the agent does not have.
	lacks []ability
}

type ability string

const (
	questions ability = "questions"
	plans     ability = "plans"
	subagents ability = "subagents"
	steering  ability = "steering"
	tools     ability = "tools"
	exitCodes ability = "exit codes"
	// clipping is cutting a huge output down before the model reads it.
	clipping ability = "clipping"
	// wholeOutput is reading a huge output to its end, even on a busy machine.
	wholeOutput ability = "whole output"
	// ownProcess is what T3 Code's threads lack: an agent that the connector runs, on the scripted model.
	ownProcess ability = "a process of ours"
)

var subjects = []subject{
	{name: "T3 protocol 1", t3Protocol: 1, lacks: []ability{ownProcess}},
	{name: "T3 protocol 2", t3Protocol: 2, lacks: []ability{ownProcess}},
}

func (s subject) has(needed ability) bool { return !slices.Contains(s.lacks, needed) }

// onEach runs a test on every subject that has these abilities, with its gateway and connector running.
func onEach(t *testing.T, test func(t *testing.T, l *laptop), needs ...ability) {
	beforeConnecting(t, func(t *testing.T, l *laptop) {
		l.connect()
		test(t, l)
	}, needs...)
}

// beforeConnecting leaves it to the test to start the connector.
func beforeConnecting(t *testing.T, test func(t *testing.T, l *laptop), needs ...ability) {
	t.Parallel()
	for _, s := range subjects {
		if s.wanted() && !slices.ContainsFunc(needs, func(needed ability) bool { return !s.has(needed) }) {
			t.Run(s.name, func(t *testing.T) { test(t, newLaptop(t, s)) })
		}
	}
}

// only is for a test of one subject's own.
func only(t *testing.T, s subject) *laptop {
	if !s.wanted() {
		t.Skipf("AGENTS does not name %s", s.program)
	}
	return newLaptop(t, s)
}

func (s subject) wanted() bool {
	return s.program == "" || slices.Contains(strings.Fields(os.Getenv("AGENTS")), s.program)
}

// The same things, in the words of each script.

func (s subject) says(text string) string {
	if s.t3Protocol > 0 {
		return "ECHO " + text
	}
	return "@@say " + text
}

func (s subject) runs(command string) string {
	if s.t3Protocol > 0 {
		return "APPROVE: " + command
	}
	return "@@run " + command
}

func (s subject) asks() string {
	if s.t3Protocol > 0 {
		return "ASK: Red | Blue"
	}
	return "@@ask"
}

func (s subject) fails() string {
	if s.t3Protocol > 0 {
		return "FAIL"
	}
	return "@@fail 401"
}

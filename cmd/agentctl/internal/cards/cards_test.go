package cards

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/thread"
)

func TestAnUnknownKindIsShownAndLeftToTheConsole(t *testing.T) {
	item := core.InboxItem{
		Kind: "budget", Key: "k", Title: "Over budget", EnvironmentLabel: "Desk",
		Summary: "It wants more.", Detail: "Raise it to $5\nfor today",
	}
	want := shortID(item) + ` Over budget on Desk
    It wants more.
    Raise it to $5
    for today
    Answer it in the console.`
	assert.Equal(t, want, Describe(item))
	assert.EqualError(t, Answer{}.Check(item), `this agentctl cannot answer a "budget". Answer it in the console`)
}

func TestARequestThatOnlyItsTerminalCanAnswerSaysSo(t *testing.T) {
	item := core.InboxItem{
		Kind: "provider", Key: "k", Title: "Waiting in the terminal", Summary: "Install the hooks.", OnlyInTerminal: true,
		Risk: thread.Risk{Level: "medium"},
	}
	want := shortID(item) + ` Waiting in the terminal [not assessed]
    Install the hooks.
    Answer it in its terminal.`
	assert.Equal(t, want, Describe(item))
	assert.EqualError(t, Answer{Decline: true}.Check(item), "this can be answered only in its terminal")

	item.MatchedRule = "network"
	assert.Contains(t, Describe(item), "[medium risk]")
}

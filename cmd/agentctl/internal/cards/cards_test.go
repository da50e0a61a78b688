package cards

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/core"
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

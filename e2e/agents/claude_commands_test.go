//go:build linux

package agents

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAModelThatAPromptChoosesBecomesTheThreads(t *testing.T) {
	l := only(t, claudeCode)
	l.connect()
	th := l.begin()
	usesModel := func(model string) {
		th.send("@@say which").reply()
		heard := l.model.Heard()
		assert.Contains(t, heard[len(heard)-1].Model, model)
		assert.Equal(t, model, th.read().Get("modelSelection.model").Str)
	}
	for _, choice := range [][2]string{{"/model nonsense", "sonnet"}, {"/model haiku", "haiku"}, {"/config model=opus", "opus"}} {
		th.send(choice[0]).reply()
		usesModel(choice[1])
	}
	th.change(object{"modelSelection": object{"instanceId": l.instanceID, "model": "sonnet"}}).reaches("completed")
	usesModel("sonnet")
}

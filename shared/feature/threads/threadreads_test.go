package threads_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestAThreadIsReadWhileItsLaptopIsOff(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		read := func() string {
			return l.Owner.Get(l.ThreadPath(sim.FullAccessThread)).Is(200).Get("[thread.runtimeMode,project.id,stale]").Raw
		}
		assert.JSONEq(t, `["full-access","`+rig.SimProject+`",false]`, read())
		l.SwitchOff()
		assert.JSONEq(t, `["full-access","`+rig.SimProject+`",true]`, read())
		l.Owner.Get(l.ThreadPath("other")).Fails(404, "thread_not_found")
	})
}

func TestAThreadListsItsOwnCommands(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		path, long := l.ThreadPath(sim.MainThread)+"/commands", "ECHO "+strings.Repeat("x", 9000)
		first := l.Desk.Submit(rig.Prompt(long), object{"clientRequestId": "typed-first"})
		whole := l.Owner.AwaitStatus(first, "completed")
		assert.Equal(t, long, whole.Text("command.intent.text"))
		assert.False(t, whole.Get("command.intentTruncated").Exists())
		l.Desk.Submit(rig.Prompt(long), object{"clientRequestId": "typed-first"})
		l.Desk.Submit(object{"type": "status"})
		l.Desk.Submit(rig.Prompt("elsewhere"), object{"threadId": sim.FullAccessThread})
		held := l.Desk.Submit(rig.Shell("sudo true"))

		assert.Equal(t, []string{first, held}, l.Owner.Get(path).Is(200).Texts("commands.#.id"))
		newest := l.Owner.Get(path + "?limit=1").Is(200)
		assert.Equal(t, []string{"approval_required"}, newest.Texts("commands.#.status"))
		older := l.Owner.Get(path + "?limit=1&cursor=" + newest.Text("nextCursor")).Is(200)
		assert.JSONEq(t, `["typed-first",true,true]`, older.Get("commands.0.[clientRequestId,intentTruncated,result.responseTruncated]").Raw)
		assert.Less(t, len(older.Body), 4000)
		assert.Empty(t, older.Text("nextCursor"))

		entries := l.Owner.Get(l.ThreadPath(sim.MainThread) + "/messages").Is(200)
		assert.Equal(t, older.Text("commands.0.normalized.message.messageId"), entries.Text("messages.0.id"))
		assert.Empty(t, l.Owner.Get(l.ThreadPath("other")+"/commands").Is(200).Texts("commands"))
	})
}

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

func TestAThreadIsReadWhileItsLaptopIsOff(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		read := func() string {
			return l.owner.get(l.threadPath(sim.FullAccessThread)).is(200).get("[thread.runtimeMode,project.id,stale]").Raw
		}
		assert.JSONEq(t, `["full-access","`+simProject+`",false]`, read())
		l.switchOff()
		assert.JSONEq(t, `["full-access","`+simProject+`",true]`, read())
		l.owner.get(l.threadPath("other")).fails(404, "thread_not_found")
	})
}

func TestAThreadListsItsOwnCommands(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		path, long := l.threadPath(sim.MainThread)+"/commands", "ECHO "+strings.Repeat("x", 9000)
		first := l.desk.submit(prompt(long), object{"clientRequestId": "typed-first"})
		whole := l.owner.awaitStatus(first, "completed")
		assert.Equal(t, long, whole.text("command.intent.text"))
		assert.False(t, whole.get("command.intentTruncated").Exists())
		l.desk.submit(prompt(long), object{"clientRequestId": "typed-first"})
		l.desk.submit(object{"type": "status"})
		l.desk.submit(prompt("elsewhere"), object{"threadId": sim.FullAccessThread})
		held := l.desk.submit(shell("sudo true"))

		assert.Equal(t, []string{first, held}, l.owner.get(path).is(200).texts("commands.#.id"))
		newest := l.owner.get(path + "?limit=1").is(200)
		assert.Equal(t, []string{"approval_required"}, newest.texts("commands.#.status"))
		older := l.owner.get(path + "?limit=1&cursor=" + newest.text("nextCursor")).is(200)
		assert.JSONEq(t, `["typed-first",true,true]`, older.get("commands.0.[clientRequestId,intentTruncated,result.responseTruncated]").Raw)
		assert.Less(t, len(older.body), 4000)
		assert.Empty(t, older.text("nextCursor"))

		entries := l.owner.get(l.threadPath(sim.MainThread) + "/messages").is(200)
		assert.Equal(t, older.text("commands.0.normalized.message.messageId"), entries.text("messages.0.id"))
		assert.Empty(t, l.owner.get(l.threadPath("other")+"/commands").is(200).texts("commands"))
	})
}

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

func (l *laptop) hold(by caller, command string) string {
	held := by.intend(shell(command)).is(200)
	assert.Equal(l.t, "approval_required", held.text("command.status"))
	return held.text("command.id")
}

func TestAHoldRunsOnlyOnceItIsReleased(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	held := l.desk.intend(shell(`git -C app "push" --force`)).is(200)
	id := held.text("command.id")
	assert.Equal(t, "shell.vcs.git-push", held.text("policy.matchedRule"))
	assert.Equal(t, []string{id}, l.awaitCard("commands").texts("commands.#.id"))
	assert.Empty(t, l.prompts())

	other := l.owner.addDevice("agent-controller", l.id, sim.MainThread)
	other.post("/v1/device/approvals/"+id+"/approve", nil).is(202)
	assert.True(t, other.post("/v1/device/approvals/"+id+"/approve", nil).is(200).get("duplicate").Bool())
	l.owner.awaitStatus(id, "completed")
	assert.Len(t, l.prompts(), 1)
	assert.Equal(t, other.id, l.owner.get("/v1/audit").text(`events.#(action=="command.queued").actorId`), "the log names who released it")
	assert.True(t, l.nothingWaits())
}

func TestApproveRacingRejectHasOneWinner(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	approved := 0
	for round := range 8 {
		id := l.hold(l.desk, fmt.Sprint("rm -Rf build-", round))
		replies := together(2, func(i int) reply {
			if i == 0 {
				return l.owner.post("/v1/commands/"+id+"/approve", nil)
			}
			return l.desk.post("/v1/device/approvals/"+id+"/reject", nil)
		})
		if approve, reject := replies[0], replies[1]; approve.status == 202 {
			approved++
			reject.fails(409, "not_waiting_for_approval")
			l.owner.awaitStatus(id, "completed")
		} else {
			approve.fails(409, "not_waiting_for_approval")
			assert.Equal(t, "rejected", reject.is(200).text("command.status"))
		}
	}
	assert.Len(t, l.prompts(), approved)
}

func TestWhoCannotReleaseAHold(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	id := l.hold(l.desk, "sudo reboot")
	viewer := l.owner.addDevice("read-only", l.id, sim.MainThread)
	viewer.post("/v1/device/approvals/"+id+"/approve", nil).fails(403, "capability_required")
	viewer.post("/v1/device/approvals/"+id+"/reject", nil).fails(403, "capability_required")
	viewer.intend(prompt("hello")).fails(403, "policy_blocked")
	l.owner.scoped("read", "send").post("/v1/commands/"+id+"/approve", nil).fails(403, "insufficient_scope")
	assert.Equal(t, "approval_required", l.owner.status(id))
	assert.Empty(t, l.prompts())
}

func TestARevokedDevicesHoldCannotBeReleased(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	stolen := l.owner.addDevice("agent-controller", l.id, sim.MainThread)
	id := l.hold(stolen, "cat ~/.ssh/id_ed25519")
	l.owner.post("/v1/devices/"+stolen.id+"/revoke", nil).is(200)

	l.owner.post("/v1/commands/"+id+"/approve", nil).is(409)
	l.desk.post("/v1/device/approvals/"+id+"/approve", nil).is(409)
	assert.Equal(t, "submitter_revoked", l.owner.command(id).text("command.result.code"))
	assert.True(t, l.nothingWaits())
	assert.Empty(t, l.prompts())
	stolen.intend(prompt("hello")).fails(401, "invalid_device_credentials")
}

func TestARevokedDevicesWaitingPromptNeverRuns(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	id := l.desk.submit(prompt("left behind"), patiently)
	l.owner.post("/v1/devices/"+l.desk.id+"/revoke", nil).is(200)
	l.startConnector()
	assert.Equal(t, "submitter_revoked", l.owner.awaitStatus(id, "cancelled").text("command.result.code"))
	assert.Empty(t, l.prompts())
}

func TestAHoldExpiresAfterADay(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	id := l.hold(l.desk, "npm publish")
	l.clock.Advance(24 * time.Hour)
	assert.True(t, l.nothingWaits())
	l.owner.post("/v1/commands/"+id+"/approve", nil).fails(409, "not_waiting_for_approval")
	assert.Equal(t, "hold_expired", l.owner.command(id).text("command.result.code"))
}

func TestADeviceCannotReleaseItsOwnNetworkHold(t *testing.T) {
	l := newWorld(t, "TRUSTED_NETWORKS=10.0.0.0/8").addLaptop(2)
	// Nobody has said that loopback is a proxy, so its claim to forward for a trusted address counts for nothing.
	id := l.hold(l.desk.with("X-Forwarded-For", "10.1.2.3"), "ls")
	l.desk.post("/v1/device/approvals/"+id+"/approve", nil).fails(403, "self_approval")
	l.owner.post("/v1/commands/"+id+"/approve", nil).is(202)
	l.owner.awaitStatus(id, "completed")
}

func TestOnlyATrustedProxySaysWhereACallerIs(t *testing.T) {
	l := newWorld(t, "TRUSTED_NETWORKS=10.0.0.0/8", "TRUSTED_PROXIES=loopback").addLaptop(2)
	l.hold(l.desk.with("X-Forwarded-For", "10.1.2.3, 203.0.113.9"), "ls")
	l.owner.awaitStatus(l.desk.with("X-Forwarded-For", "203.0.113.9, 10.1.2.3").submit(shell("ls")), "completed")
}

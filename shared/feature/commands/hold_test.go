package commands_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestAHoldRunsOnlyOnceItIsReleased(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		held := l.Desk.Intend(rig.Shell(`git -C app "push" --force`)).Is(200)
		id := held.Text("command.id")
		assert.Equal(t, "shell.vcs.git-push", held.Text("policy.matchedRule"))
		assert.Equal(t, []string{id}, l.AwaitCard("commands").Texts("commands.#.id"))
		assert.Empty(t, l.Prompts())

		other := l.Owner.AddDevice("agent-controller", l.ID, sim.MainThread)
		other.Post("/v1/device/approvals/"+id+"/approve", nil).Is(202)
		assert.True(t, other.Post("/v1/device/approvals/"+id+"/approve", nil).Is(200).Get("duplicate").Bool())
		l.Owner.AwaitStatus(id, "completed")
		assert.Len(t, l.Prompts(), 1)
		assert.Equal(t, other.ID, l.Owner.Get("/v1/audit").Text(`events.#(action=="command.queued").actorId`), "the log names who released it")
		assert.True(t, l.NothingWaits())
	})
}

func TestApproveRacingRejectHasOneWinner(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		approved := 0
		for round := range 8 {
			id := l.Hold(l.Desk, fmt.Sprint("rm -Rf build-", round))
			replies := rig.Together(2, func(i int) rig.Reply {
				if i == 0 {
					return l.Owner.Post("/v1/commands/"+id+"/approve", nil)
				}
				return l.Desk.Post("/v1/device/approvals/"+id+"/reject", nil)
			})
			if approve, reject := replies[0], replies[1]; approve.Status == 202 {
				approved++
				reject.Fails(409, "not_waiting_for_approval")
				l.Owner.AwaitStatus(id, "completed")
			} else {
				approve.Fails(409, "not_waiting_for_approval")
				assert.Equal(t, "rejected", reject.Is(200).Text("command.status"))
			}
		}
		assert.Len(t, l.Prompts(), approved)
	})
}

func TestWhoCannotReleaseAHold(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		id := l.Hold(l.Desk, "sudo reboot")
		viewer := l.Owner.AddDevice("read-only", l.ID, sim.MainThread)
		viewer.Post("/v1/device/approvals/"+id+"/approve", nil).Fails(403, "capability_required")
		viewer.Post("/v1/device/approvals/"+id+"/reject", nil).Fails(403, "capability_required")
		viewer.Intend(rig.Prompt("hello")).Fails(403, "policy_blocked")
		l.Owner.Scoped("read", "send").Post("/v1/commands/"+id+"/approve", nil).Fails(403, "insufficient_scope")
		assert.Equal(t, "approval_required", l.Owner.Status(id))
		assert.Empty(t, l.Prompts())
	})
}

func TestARevokedDevicesHoldCannotBeReleased(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		stolen := l.Owner.AddDevice("agent-controller", l.ID, sim.MainThread)
		id := l.Hold(stolen, "cat ~/.ssh/id_ed25519")
		l.Owner.Post("/v1/devices/"+stolen.ID+"/revoke", nil).Is(200)

		l.Owner.Post("/v1/commands/"+id+"/approve", nil).Is(409)
		l.Desk.Post("/v1/device/approvals/"+id+"/approve", nil).Is(409)
		assert.Equal(t, "submitter_revoked", l.Owner.Command(id).Text("command.result.code"))
		assert.True(t, l.NothingWaits())
		assert.Empty(t, l.Prompts())
		stolen.Intend(rig.Prompt("hello")).Fails(401, "invalid_device_credentials")
	})
}

func TestARevokedDevicesWaitingPromptNeverRuns(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		id := l.Desk.Submit(rig.Prompt("left behind"), rig.Patiently)
		l.Owner.Post("/v1/devices/"+l.Desk.ID+"/revoke", nil).Is(200)
		l.StartConnector()
		assert.Equal(t, "submitter_revoked", l.Owner.AwaitStatus(id, "cancelled").Text("command.result.code"))
		assert.Empty(t, l.Prompts())
	})
}

func TestAHoldExpiresAfterADay(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		id := l.Hold(l.Desk, "npm publish")
		l.Clock.Advance(24 * time.Hour)
		assert.True(t, l.NothingWaits())
		l.Owner.Post("/v1/commands/"+id+"/approve", nil).Fails(409, "not_waiting_for_approval")
		assert.Equal(t, "hold_expired", l.Owner.Command(id).Text("command.result.code"))
	})
}

func TestADeviceCannotReleaseItsOwnNetworkHold(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t, "TRUSTED_NETWORKS=10.0.0.0/8").AddLaptop(2)
		// Nobody has said that loopback is a proxy, so its claim to forward for a trusted address counts for nothing.
		id := l.Hold(l.Desk.With("X-Forwarded-For", "10.1.2.3"), "ls")
		l.Desk.Post("/v1/device/approvals/"+id+"/approve", nil).Fails(403, "self_approval")
		l.Owner.Post("/v1/commands/"+id+"/approve", nil).Is(202)
		l.Owner.AwaitStatus(id, "completed")
	})
}

func TestOnlyATrustedProxySaysWhereACallerIs(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t, "TRUSTED_NETWORKS=10.0.0.0/8", "TRUSTED_PROXIES=loopback").AddLaptop(2)
		l.Hold(l.Desk.With("X-Forwarded-For", "10.1.2.3, 203.0.113.9"), "ls")
		l.Owner.AwaitStatus(l.Desk.With("X-Forwarded-For", "203.0.113.9, 10.1.2.3").Submit(rig.Shell("ls")), "completed")
	})
}

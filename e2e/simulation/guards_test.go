package simulation

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/table"
)

// guard is one of the product's, which the wrappers defeat from outside. The zero value defeats none.
type guard struct {
	// condition names the rows, and conditionIn the requests, whose writes are unconditional.
	condition, conditionIn string
	// memory names the rows that are never found.
	memory string
	// commandID has T3 see a new one each time.
	commandID bool
	tick      bool
	// address has requests posted to another socket.
	address bool
	// record is the tag of the lines that a keeper's record loses, with all after them, when a new connector takes it up.
	record string
	// syncing leaves that record unsynced, and sweeping an agent alive when its keeper is killed.
	syncing, sweeping bool
	// agentsHistory has an agent find no prompt in its own.
	agentsHistory bool
	// terminalsWord has a terminal's file leave out a refusal, and jobsMark a supervisor lose its mark that a job has started.
	terminalsWord, jobsMark bool

	// imageOffset has the blob store send each range from an image's start.
	imageOffset bool
	// steered has a connector never say that a prompt has joined a turn.
	steered bool
	// gitPlan and begun have a connector that ends lose the plans of its Git commands, or the entries of its journal.
	gitPlan, begun bool

	// So that few seeds are needed, each account has these features and only these stories, and these faults strike often.
	needs   []feature
	stories []string
	worse   []fault
}

func (g guard) tells(story string, byLuck bool) bool {
	return slices.Contains(g.stories, story) || (g.stories == nil && byLuck)
}

func (g guard) in(stories string, worse ...fault) guard {
	g.stories, g.worse = strings.Fields(stories), worse
	return g
}

func (g guard) waives(invocation string, key table.Key) bool {
	return g.hides(key) || (g.condition != "" && strings.HasPrefix(key.Partition, g.condition)) ||
		(g.conditionIn != "" && strings.Contains(invocation, g.conditionIn))
}

func (g guard) hides(key table.Key) bool {
	return g.memory != "" && strings.HasPrefix(key.Partition, g.memory)
}

func (g guard) alterReport(frame []byte) []byte {
	if g.steered {
		return bytes.Replace(frame, []byte(`"steered":true`), []byte(`"steered":false`), 1)
	}
	return frame
}

func (g guard) alter(command []byte) []byte {
	if !g.commandID {
		return command
	}
	return bytes.Replace(command, []byte(`"commandId":"`), []byte(`"commandId":"`+rand.Text()), 1)
}

// forgetEntries leaves the journal its id, so that the gateway suspects nothing.
func (l *laptop) forgetEntries() {
	file, err := bolt.Open(filepath.Join(string(l.options.Folder), "journal.db"), 0o600, nil)
	if err == nil {
		err = errors.Join(file.Update(func(tx *bolt.Tx) error {
			err := tx.DeleteBucket([]byte("entries"))
			_, createErr := tx.CreateBucket([]byte("entries"))
			return errors.Join(err, createErr)
		}), file.Close())
	}
	assert.NoError(l.t, err)
}

func TestTheCheckerCatchesEachMissingGuard(t *testing.T) {
	own, git, phone, fleet := []feature{ownAgents}, []feature{ownAgents, gitRepository}, []feature{webPush}, []feature{rollouts}
	for _, test := range []struct {
		name    string
		without guard
		breaks  invariant
		// says is a part of the finding, where only one check is meant.
		says string
	}{
		{"the receipt's condition", guard{condition: "receipt#"}, trueEnd, ""},
		{"the derived commandId", guard{commandID: true}, trueEnd, ""},
		{"a hold's verdict's condition", guard{conditionIn: "verdict on gateway"}, oneVerdict, ""},
		{"an approval's verdict's condition", guard{conditionIn: "verdict on provider"}, oneVerdict, ""},
		{"a question's verdict's condition", guard{conditionIn: "verdict on question"}, oneVerdict, ""},
		{"a tool's verdict's condition", guard{conditionIn: "verdict on tool"}, oneVerdict, ""},
		{"the minute's tick", guard{tick: true}, oneTurn, ""},
		{"a notification's cause", guard{memory: "causes#"}, oneNotification, ""},
		{"a post's address", guard{address: true}, apart, ""},

		{"the keeper's record of a prompt", guard{record: "prompt ", needs: own}.in("prompt", killedMidway), trueEnd, "twice"},
		{"the keeper's record of an answer", guard{record: "answer ", needs: own}.in("approval question", killedMidway), oneVerdict, "was given 2 answers"},
		{"the sync of a prompt", guard{syncing: true, needs: own}.in("prompt", powerCut), trueEnd, "twice"},
		{"the sweep after a keeper's kill", guard{sweeping: true, needs: own}.in("prompt", keeperKilled), trueEnd, "left behind"},
		{"the look in an agent's history", guard{agentsHistory: true, needs: own}.in("prompt", agentKilled), trueEnd, "twice"},
		{"the report of a steer", guard{steered: true}.in("steer"), trueEnd, "has joined a turn: true"},
		{"what a terminal has done", guard{terminalsWord: true, needs: own}.in("terminal", keyboardFirst), oneVerdict, "took the opposite"},
		{"a job's mark that it has started", guard{jobsMark: true}.in("job", supervisorKilled), trueEnd, "and its runs"},
		{"a job's verdict's condition", guard{conditionIn: "verdict on tool"}.in("job"), oneVerdict, "job"},
		{"a push's lease", guard{condition: "deliveries#", needs: phone}.in("approval question hold", queued.repeated), oneNotification, "was pushed"},
		{"a push's end", guard{condition: "deliveries#", needs: phone}.in("approval question hold", queued.repeated), oneNotification, "taken up again"},
		{"a tap's condition", guard{conditionIn: "tap", needs: phone}.in("approval", requests.repeated), oneVerdict, ""},
		{"a rollout's gate", guard{memory: "gates#", needs: fleet}.in("rollout"), onlyAllowedFirmware, "was told to install"},
		{"a rollout's assignments", guard{memory: "assignments#", needs: fleet}.in("rollout"), onlyAllowedFirmware, "the rollout counts"},
		{"a download's range", guard{imageOffset: true, needs: fleet}.in("rollout"), onlyAllowedFirmware, "has downloaded"},
		{"a Git command's plan", guard{gitPlan: true, needs: git}.in("ship", killedMidway), trueEnd, "and has done"},
		{"a restore's entry in the journal", guard{begun: true, needs: git}.in("ship", killedMidway), trueEnd, "restore"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if slices.Contains(test.without.needs, gitRepository) && programs()["git"] == "" {
				t.Skip("git is not installed")
			}
			caught := false
			for seed := uint64(1); seed <= 200 && !caught; seed++ {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					for _, v := range play(t, seed, test.without).violations {
						if !caught && v.broken == test.breaks && strings.Contains(v.how, test.says) {
							caught = true
							t.Log(v.how)
						}
					}
				})
			}
			require.True(t, caught)
		})
	}
}

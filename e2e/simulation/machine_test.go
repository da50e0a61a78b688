package simulation

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/sharing"
)

// The agents of a machine, by their instance ids. Given a prompt's id again, the first skips it.
// The second runs it again, but can be asked whether it has had it. The third can do neither.
const claudeCode, codex, acpAgent = "claude-code", "codex-cli", "helper"

var allAgents = []string{claudeCode, codex, acpAgent}

// machine is the part of a laptop that the real local host runs agents on.
type machine struct {
	*laptop
	home, project, projectID string

	// mu guards all that its keepers and agents do, and is never held while time passes.
	mu sync.Mutex
	// runs has those whose folders are there, and removed the rest.
	runs    map[string]*keptRun
	removed []*keptRun
	// passedAnswers counts how often each command's answer was recorded for an agent.
	passedAnswers map[string]int
	// taken has every prompt that an agent has begun on.
	taken []*agentTurn
	// killNextTaker lets a scene kill an agent that has begun on a prompt, and not yet said so.
	killNextTaker bool
	// These are nil unless the history has them.
	terminal   *terminalSession
	repository *repository

	terminalSocket atomic.Pointer[closingListener]
}

var programs = sync.OnceValue(func() map[string]string {
	never, _ := exec.LookPath("false") // a link to nothing is reported as an agent that is not installed
	git, _ := exec.LookPath("git")
	return map[string]string{"claude": never, "codex": never, acpAgent: never, "git": git}
})

// hideUsersAgents gives the process an empty home, and a PATH on which the agents are only names.
func (h *history) hideUsersAgents(t *testing.T) {
	for name, path := range programs() {
		if path != "" {
			require.NoError(t, os.Symlink(path, filepath.Join(h.dir, name)))
		}
	}
	t.Setenv("PATH", h.dir)
	t.Setenv("HOME", filepath.Join(h.dir, "nobody"))
}

func (l *laptop) addMachine() {
	home := filepath.Join(l.dir, l.name+"-home")
	m := &machine{laptop: l, home: home, project: filepath.Join(home, "project"), runs: map[string]*keptRun{}, passedAnswers: map[string]int{}}
	require.NoError(l.t, os.MkdirAll(m.project, 0o700))
	l.own = m
	l.options.AgentEnvironment = []string{"HOME=" + home, "CLAUDE_CONFIG_DIR=" + home, "CODEX_HOME=" + home, "PATH=" + l.dir, "GIT_CONFIG_NOSYSTEM=1"}
	l.options.StandIns.Keepers, l.options.StandIns.Agents = m, m.describeAgent
	l.options.Program, l.options.StandIns.Listen = "agentctl", m.listen
	folders := []string{m.project}
	if l.has(gitRepository) && programs()["git"] != "" {
		folders = append(folders, m.addRepository())
	}
	require.NoError(l.t, l.options.Folder.Sharing().Update(l.life, func(settings *sharing.Settings) error {
		settings.Agents = map[string]sharing.Agent{acpAgent: {Command: []string{acpAgent}}}
		return settings.Share(folders...)
	}))
}

// startThreads moves most of the threads that stories use from T3 to this machine's agents.
func (m *machine) startThreads(d *dice) {
	projects := m.owner.must("GET "+m.path("/snapshot"), nil).Get("snapshot.projects")
	m.projectID = projects.Get(`#(title=="project").id`).Str
	if m.repository != nil {
		m.repository.startThread(pick(d, allAgents...), projects.Get(`#(title=="repository").id`).Str)
	}
	for _, role := range []string{deskThread, ownerThread, ruledThread} {
		if agent := pick(d, allAgents...); d.chance(.8) {
			m.threads[role] = m.startThread(agent)
		}
	}
}

func (m *machine) startThread(agent string) (threadID string) {
	defer m.sleep(time.Second)
	return m.owner.must("POST "+m.path("/threads"), m.launchOf(agent, "hello")).Get("threadId").Str
}

func (m *machine) launchOf(agent, text string) object {
	return object{
		"projectId": m.projectID, "text": text, "runtimeMode": "approval-required", "clientRequestId": "launch-" + time.Now().Format("0405.000"),
		"modelSelection": object{"instanceId": agent, "model": "default"},
	}
}

// launch makes a thread together with its first prompt.
func (s story) launch() {
	if m := s.laptop.own; m != nil {
		s.submit(s.owner, "POST "+m.path("/threads"), m.launchOf(pick(s.luck, allAgents...), pick(s.luck, s.marked, s.blockingText(false))))
	}
}

// describeAgent is an agent that is only asked about itself, or about its history.
func (m *machine) describeAgent(words []string, input io.Reader, output io.Writer) error {
	if slices.Contains(words, "--version") {
		_, err := io.WriteString(output, "9.0.0")
		return err
	}
	describe := map[string]func(gjson.Result) object{"claude": describeClaude, "codex": m.describeCodex, acpAgent: describeACP}[words[0]]
	for lines := json.NewDecoder(input); ; {
		var line json.RawMessage
		if err := lines.Decode(&line); err != nil {
			return err
		}
		if reply := describe(gjson.ParseBytes(line)); reply != nil {
			_ = json.NewEncoder(output).Encode(reply) // then its input has closed too
		}
	}
}

// losePower ends every process at once. A keeper's record keeps this share of what was not synced, and an agent's history may lose its end.
func (m *machine) losePower(kept float64) {
	m.killConnector()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, run := range m.runs {
		if run.over {
			continue
		}
		luck := m.dice(m.name + "'s " + run.agent.kind + " loses power")
		if last := len(run.agent.turns) - 1; last >= 0 && luck.chance(.5) {
			run.agent.turns[last].forget()
		}
		run.agent.dead = true
		run.cutSpool(run.synced + int(kept*float64(len(run.spool)-run.synced)))
		run.finish()
	}
}

func (m *machine) warn(err error) {
	if err != nil {
		m.t.Error(err)
	}
}

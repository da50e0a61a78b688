package rig

import (
	"github.com/stretchr/testify/assert"
)

// UntilReleased also ends with its test, whose folder goes.
const UntilReleased = `while [ -e notes.md -a ! -e released ]; do sleep 0.05; done`

func (a Agent) StartJob(command string) Reply {
	return a.Post("/v1/agent/jobs/start", Object{"command": command})
}

func (a Agent) OnJob(action string, job Reply) Reply {
	return a.Post("/v1/agent/jobs/"+action, Object{"jobId": job.Text("jobId")})
}

// AwaitWakes checks all that the main thread has been told.
func (l *Laptop) AwaitWakes(news ...string) {
	l.T.Helper()
	Until(l.T, "the agent is woken", func() bool { return len(l.Prompts()) >= len(news) })
	assert.Len(l.T, l.Owner.Get("/v1/commands").Texts("commands.#.id"), len(news))
	for i, text := range l.Prompts() {
		assert.Contains(l.T, text, news[min(i, len(news)-1)])
	}
}

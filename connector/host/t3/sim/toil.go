package sim

import (
	"fmt"
	"strings"
	"time"
)

// The turn that TOIL plays, which is as long as a real one: two minutes of steps, and ten seconds of reply.
const (
	toilSteps     = 30
	toilThinking  = 2 * time.Second
	toilStepTakes = 2 * time.Second
	toilWordEvery = 25 * time.Millisecond
)

var toilReply = strings.Repeat("This is a simulated agent: no command ran. ", 50)

// toil plays the turn up to its last word, and reports whether it goes on.
func (a *agent) toil() bool {
	for i := range toilSteps {
		step := Step{Kind: ranCommand, Text: fmt.Sprint("npm test -- part", i+1), Output: strings.Repeat(testOutput, 8)}
		if !a.wait(a.Clock.After(toilThinking)) || !a.take(step, toilStepTakes) {
			return false
		}
	}
	return a.wait(a.Clock.After(toilThinking)) && a.stream(toilReply, toilWordEvery)
}

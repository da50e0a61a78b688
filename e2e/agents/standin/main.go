// Standin is a small ACP agent for tests. It takes its replies from the scripted model, and really
// runs what it is allowed to. It has the faults of real agents: nothing acknowledges a prompt, a repeated
// prompt runs again, a cancelled turn hangs until its requests are answered, and a load resets the model and mode.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"
)

func main() {
	a := &agent{sessions: map[string]*session{}}
	flag.StringVar(&a.modelURL, "model-url", "", "the scripted model's address")
	flag.BoolVar(&a.asksNothing, "ask-nothing", false, "run every tool without asking")
	flag.BoolVar(&a.forgets, "no-load", false, "offer no way to resume a session")
	flag.Parse()
	home, err := os.UserHomeDir()
	if err != nil {
		log.Fatal(err)
	}
	a.store = filepath.Join(home, ".standin")
	a.client = newClient(os.Stdout)
	if err := a.client.serve(os.Stdin, a.handle); err != nil {
		log.Fatal(err)
	}
}

package local

import "agentcontroller/connector/host/local/keeper"

// Keepers runs agents so that they outlive the connector. The simulation has its own, which start no process.
type Keepers interface {
	Start(runFolder, workFolder string, words, environment []string) (Kept, error)
	Attach(runFolder string) Kept
}

// Kept is a hold on one agent's process, as keeper.Run describes it.
type Kept interface {
	Signals() (grown, gone <-chan struct{})
	Read(each func(keeper.Line))
	// ReadUpTo is how far Read has come, and Ended is nil until that is the agent's end.
	ReadUpTo() int64
	Ended() *keeper.Exit
	Send(tag string, line []byte, durable bool) error
	Retire()
	Kill()
	Detach()
	Sweep()
	Remove() error
}

type realKeepers struct{}

func (realKeepers) Start(runFolder, workFolder string, words, environment []string) (Kept, error) {
	held, err := keeper.Start(runFolder, workFolder, words, environment)
	return realKept{held}, err
}

func (realKeepers) Attach(runFolder string) Kept { return realKept{keeper.Attach(runFolder)} }

type realKept struct{ *keeper.Run }

func (k realKept) Signals() (grown, gone <-chan struct{}) { return k.Grown, k.Gone }
func (k realKept) ReadUpTo() int64                        { return k.Offset }
func (k realKept) Ended() *keeper.Exit                    { return k.Exit }

// Package wrapper runs Claude Code on a terminal of its own, so that the connector can type into it as its user would.
package wrapper

// Options says what to run, and where its connector may be.
type Options struct {
	// Command is the program's name and its arguments.
	Command []string
	// Leader is a command that calls Lead with the arguments that are added to it.
	Leader []string
	// Sockets lists where a connector may listen, the likeliest first. It is asked again until one does.
	Sockets func() []string
}

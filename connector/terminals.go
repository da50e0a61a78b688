package connector

import "errors"

// TerminalSocket is where the connector of this folder last listened for terminals. One that has ended refuses a connection at once.
func (f Folder) TerminalSocket() (string, error) {
	runtime, err := f.Runtime()
	if err == nil && runtime.TerminalSocket == "" {
		err = errors.New("no connector is running on " + string(f))
	}
	return runtime.TerminalSocket, err
}

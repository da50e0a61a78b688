// Package review reads a thread's folder for a person: its files, and what has changed in them.
// It stays inside that folder, takes no lock, and runs nothing that the repository names.
package review

import (
	"bytes"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const (
	// maxFileBytes bounds a file that is shown, or whose lines are counted.
	maxFileBytes = 16 << 20
	// sniffBytes is how far Git looks for a NUL, which makes a file binary.
	sniffBytes = 8000
)

var (
	errSecret   = host.Faultf(protocol.CodeNeedsAdmin, "This is a credential file or a part of .git. Reading it needs the admin scope.")
	errTooLarge = host.Faultf(protocol.CodeTooLarge, "This file is over the limit of %d MiB.", maxFileBytes>>20)
	errNoChange = host.Faultf(protocol.CodeNoFile, "This file is not among the changes.")
)

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffBytes)], 0) >= 0 }

func countLines(data []byte) int {
	lines := bytes.Count(data, []byte("\n"))
	if len(data) > 0 && data[len(data)-1] != '\n' {
		lines++
	}
	return lines
}

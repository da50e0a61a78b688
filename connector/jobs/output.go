package jobs

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"agentcontroller/connector/tools"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
)

const (
	// A job keeps two logs of maxLogBytes, so that one which prints for ever fills no disk.
	maxLogBytes = 8 << 20
	// tailWindow leaves room for what tidying removes.
	tailWindow = 4 * protocol.MaxJobTailBytes
	// pipeWait is for a child that outlives its shell with the output still open.
	pipeWait = time.Second
)

// startLogged keeps the output open until finish. That of exec would close with the shell, on a child that is still tidying up.
func (f folder) startLogged(command *exec.Cmd) (finish func(), err error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		to := &log{folder: f}
		defer to.close()
		_, _ = io.Copy(to, output) // it ends when either side closes
	}()
	command.Stdout = input
	command.Stderr = input
	return func() {
		defer output.Close()
		select {
		case <-copied:
		case <-time.After(pipeWait):
		}
	}, command.Start()
}

// log takes a job's output. It drops what the disk refuses, since that is no reason to stop the job.
type log struct {
	folder
	file *os.File
	size int
}

func (l *log) Write(data []byte) (int, error) {
	if l.size >= maxLogBytes {
		l.close()
		_ = os.Rename(l.path(logFile), l.path(olderLog))
	}
	if l.file == nil {
		l.file, _ = os.OpenFile(l.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	written, _ := l.file.Write(data)
	l.size += written
	return len(data), nil
}

func (l *log) close() {
	_ = l.file.Close()
	l.file = nil
	l.size = 0
}

var (
	terminalCodes = lazy.Regexp(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))`)
	// overwritten is what a progress bar has drawn over.
	overwritten = lazy.Regexp(`(?m)^.*\r(.)`)
	lineEnds    = lazy.Regexp(`\r+(\n|$)`)
)

// tail is the end of the output, as a terminal would show it, with what looks like a credential masked.
func (f folder) tail() string {
	text := lastBytes(f.path(logFile), tailWindow)
	text = lastBytes(f.path(olderLog), tailWindow-len(text)) + text
	text = lineEnds().ReplaceAllString(terminalCodes().ReplaceAllString(text, ""), "$1")
	text = tools.MaskKnown(strings.ToValidUTF8(overwritten().ReplaceAllString(text, "$1"), "\uFFFD"))
	excess := clip.JSONSize(text) - protocol.MaxJobTailBytes
	for i, r := range text {
		if excess <= 0 {
			return text[i:]
		}
		excess -= clip.JSONSize(string(r))
	}
	return ""
}

// lastBytes gives nothing of a file that cannot be read.
func lastBytes(path string, count int) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	data, _ := io.ReadAll(io.NewSectionReader(file, max(size-int64(count), 0), int64(count)))
	return string(data)
}

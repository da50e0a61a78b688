package service

import (
	"io"
	"os"
	"slices"
	"strings"

	"agentcontroller/shared/protocol/lazy"

	"gopkg.in/natefinch/lumberjack.v2"
)

const masked = "[masked]"

var (
	logName = lazy.Regexp(`^(connector|gateway)(-[0-9T.-]+)?\.log$`)
	// labelledSecret finds a secret by what stands before it, and so also one that has since been replaced.
	labelledSecret = lazy.Regexp(`(?i)((?:ticket|token|secret|credential|password|signature)\\?"?(?:=|:\s*\\?")|\bBearer\s+|\bctr_[0-9a-f-]{36}\.)[^\s&"\\]+`)
	urlPassword    = lazy.Regexp(`(://[^\s/:@]*:)[^\s/@]+@`)
)

// Log is where the running service writes. It keeps two files of at most 1 MiB.
func (s *Service) Log() io.WriteCloser {
	return &lumberjack.Logger{Filename: s.logPath(), MaxSize: 1, MaxBackups: 1}
}

func (s *Service) logPath() string { return s.path(string(s.Role) + ".log") }

// logFiles lists the oldest first.
func (s *Service) logFiles() (paths []string) {
	entries, _ := os.ReadDir(s.path("")) // no folder, no log
	for _, entry := range entries {
		if logName().MatchString(entry.Name()) {
			paths = append(paths, s.path(entry.Name()))
		}
	}
	return paths
}

// Tail returns the log's last lines, without the given secrets or anything labelled as one.
func (s *Service) Tail(count int, secrets ...string) ([]string, error) {
	if !s.Installed() {
		return nil, ErrNotInstalled
	}
	var lines []string
	for _, path := range s.logFiles() {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(data)))
	}
	lines = lines[max(len(lines)-count, 0):]
	for i, line := range lines {
		for _, secret := range secrets {
			if secret != "" {
				line = strings.ReplaceAll(line, secret, masked)
			}
		}
		line = labelledSecret().ReplaceAllString(strings.TrimRight(line, "\r\n"), "${1}"+masked)
		lines[i] = urlPassword().ReplaceAllString(line, "${1}"+masked+"@")
	}
	return lines, nil
}

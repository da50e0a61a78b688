package cli

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"time"

	"agentcontroller/shared/logs"
)

// NewLog writes to standard error: plain lines, or JSON with LOG_FORMAT=json.
func NewLog() *slog.Logger {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("LOG_FORMAT")), "json") {
		return logs.JSON(os.Stderr, "")
	}
	return slog.New(plainLog{})
}

// plainLog writes one line for each record, for a person at a terminal. It leaves out the steps of requests that go well.
type plainLog struct{}

func (plainLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (l plainLog) WithAttrs([]slog.Attr) slog.Handler { return l }

func (l plainLog) WithGroup(string) slog.Handler { return l }

func (plainLog) Handle(ctx context.Context, record slog.Record) error {
	traced := logs.Request(ctx) != ""
	if traced && record.Level <= slog.LevelInfo {
		return nil
	}
	parts := []string{record.Time.Format(time.TimeOnly), record.Message}
	record.Attrs(func(attr slog.Attr) bool {
		traced = traced || attr.Key == logs.RequestKey
		parts = append(parts, attr.Key+"="+attr.Value.Resolve().String())
		return true
	})
	if !traced || record.Level > slog.LevelInfo {
		Note("%s", OneLine(strings.Join(parts, " ")))
	}
	return nil
}

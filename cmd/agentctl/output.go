package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"agentcontroller/shared/logs"
)

// printable keeps text from an agent or a server from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// say writes a result. note writes progress, which stays out of pipes.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stdout, printable(fmt.Sprintf(format, args...)))
}
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func newLog() *slog.Logger {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("LOG_FORMAT")), "json") {
		return logs.JSON(os.Stderr, "")
	}
	return slog.New(plainLog{})
}

// plainLog writes one line for each record, for a person at a terminal. It leaves out the steps of requests that go well.
type plainLog struct{}

func (plainLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (l plainLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l plainLog) WithGroup(string) slog.Handler                  { return l }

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
		note("%s", oneLine(strings.Join(parts, " ")))
	}
	return nil
}

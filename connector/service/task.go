package service

import (
	"context"
	"encoding/binary"
	"fmt"
	"html"
	"os"
	"os/user"
	"strings"
	"unicode/utf16"

	"agentcontroller/shared/protocol/lazy"
)

const taskFormat = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>%[1]s</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>%[2]s</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Owner"><UserId>%[2]s</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner"><Exec><Command>%[3]s</Command><Arguments>%[4]s</Arguments></Exec></Actions>
</Task>
`

var (
	backslashesBeforeQuote = lazy.Regexp(`(\\*)"`)
	backslashesAtEnd       = lazy.Regexp(`(\\+)$`)
)

// task keeps a Windows scheduled task, which unlike a Windows service needs no administrator.
type task struct{ name, path string }

func (t task) file() string { return t.path }

func (t task) define(description string, command []string) ([]byte, error) {
	account, err := user.Current()
	if err != nil {
		return nil, err
	}
	words := make([]string, len(command))
	for i, word := range command {
		if found := substitution(word); found != "" {
			return nil, fmt.Errorf("the Task Scheduler would replace %s in %s. Choose another folder with --state-dir", found, word)
		}
		words[i] = `"` + backslashesAtEnd().ReplaceAllString(backslashesBeforeQuote().ReplaceAllString(word, `$1$1\"`), `$1$1`) + `"`
	}
	text := fmt.Sprintf(
		taskFormat,
		description,
		html.EscapeString(account.Username),
		html.EscapeString(words[0]),
		html.EscapeString(strings.Join(words[1:], " ")),
	)
	return binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+text)))
}

// substitution finds what the Task Scheduler would not take as text. It has no way to escape those.
func substitution(word string) string {
	parts := strings.Split(word, "%")
	for i := 1; i < len(parts)-1; i++ {
		if _, defined := os.LookupEnv(parts[i]); defined {
			return "%" + parts[i] + "%"
		}
	}
	if strings.Contains(word, "$(") {
		return "$("
	}
	return ""
}

func (t task) known(ctx context.Context) bool {
	return run(ctx, "schtasks", "/Query", "/TN", t.name) == nil
}

func (t task) register(ctx context.Context) error {
	return run(ctx, "schtasks", "/Create", "/TN", t.name, "/XML", t.path, "/F")
}

func (t task) start(ctx context.Context) error { return run(ctx, "schtasks", "/Run", "/TN", t.name) }

func (t task) stop(ctx context.Context) error {
	if !t.known(ctx) {
		return ctx.Err()
	}
	return run(ctx, "schtasks", "/End", "/TN", t.name)
}

func (t task) unregister(ctx context.Context) error {
	if !t.known(ctx) {
		return ctx.Err()
	}
	return run(ctx, "schtasks", "/Delete", "/TN", t.name, "/F")
}

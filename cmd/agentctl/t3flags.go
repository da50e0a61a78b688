package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/localagents"
	"agentcontroller/connector"
	"agentcontroller/connector/host/t3/access"
	"agentcontroller/connector/sharing"
	"agentcontroller/shared/protocol"
)

const maxStartTimeoutMS = 600_000

// t3Flags says where T3 Code is and how to pair with it. The settings are saved for later runs.
type t3Flags struct {
	connector.T3Settings
	port               uint16
	pairingToken       string
	noStart, keepAwake bool
	// given reports whether a flag was on the command line, even if empty.
	given func(name string) bool
}

func (f *t3Flags) addFlags(command *cobra.Command) {
	flags := command.Flags()
	f.given = flags.Changed
	flags.StringVar(&f.URL, "t3-url", "", "T3 Code's address (default: from its state file)")
	flags.Uint16Var(&f.port, "t3-port", 0, "T3 Code's port on this machine")
	flags.StringVar(&f.BaseDir, "t3-base-dir", "", "T3 Code's base folder (default T3CODE_HOME, or ~/.t3)")
	flags.StringVar(&f.Bin, "t3-bin", "", "T3 Code's command, used to pair and to start it (default t3)")
	flags.StringVar(&f.TokenFile, "t3-token-file", "", "a file with a T3 access token, used instead of pairing")
	flags.StringVar(&f.pairingToken, "t3-pairing-token", "", "a one-use pairing token, or pairing link, from T3 Code")
	flags.IntVar(&f.Protocol, "t3-protocol", 0, "1 or 2 (default: as T3 Code says)")
	flags.BoolVar(&f.Off, "no-t3", false, "leave T3 Code alone, and drop its threads from the gateway (undo with --no-t3=false)")
	flags.BoolVar(&f.Start, "start-t3", false, "start T3 Code, on loopback, whenever it is not running")
	flags.BoolVar(&f.noStart, "no-start-t3", false, "undo --start-t3")
	flags.IntVar(&f.StartTimeoutMS, "t3-start-timeout-ms", int(access.DefaultStartTimeout.Milliseconds()), "how long a T3 Code that was started has to answer")
	flags.BoolVar(&f.keepAwake, "keep-awake", false, "keep this machine from sleeping while a turn runs (undo with --keep-awake=false)")
	command.MarkFlagsMutuallyExclusive("t3-url", "t3-port")
	command.MarkFlagsMutuallyExclusive("start-t3", "no-start-t3")
}

func (f *t3Flags) options(folder connector.Folder) connector.Options {
	program, _ := os.Executable() // with none, agents go without our tools
	return connector.Options{
		AgentEnvironment: localagents.Environment(), Program: program,
		Folder: folder, Clock: clockwork.NewRealClock(), Log: cli.NewLog(), Version: version(),
		T3Token: strings.TrimSpace(os.Getenv("AGENT_CONTROLLER_T3_TOKEN")), PairingToken: access.PastedCredential(f.pairingToken),
		TrustT3: f.URL != "" || f.port != 0,
	}
}

// load reads a state folder, and applies the flags to it. An empty flag clears its setting.
// With connector.ErrKeychain it returns the rest of the state.
func (f *t3Flags) load(folder connector.Folder) (state connector.State, err error) {
	if f.Protocol < 0 || f.Protocol > 2 {
		return state, cli.Misuse("--t3-protocol must be 1 or 2")
	}
	if f.StartTimeoutMS < 1 || f.StartTimeoutMS > maxStartTimeoutMS {
		return state, cli.Misuse("--t3-start-timeout-ms must be from 1 to %d", maxStartTimeoutMS)
	}
	if f.port != 0 {
		f.URL = fmt.Sprint("http://127.0.0.1:", f.port)
	}
	if f.URL != "" {
		if f.URL, err = apiclient.CleanURL("--t3-url", f.URL); err != nil {
			return state, err
		}
	}
	state, unreadable := folder.Load()
	if unreadable != nil && !errors.Is(unreadable, connector.ErrKeychain) {
		return state, unreadable
	}
	if f.given("no-t3") {
		state.Off = f.Off
	}
	if f.given("start-t3") || f.noStart {
		state.Start = f.Start
	}
	if f.given("t3-start-timeout-ms") {
		state.StartTimeoutMS = f.StartTimeoutMS
	}
	if f.given("keep-awake") {
		state.KeepAwake = f.keepAwake
	}
	if f.given("t3-url") || f.given("t3-port") {
		state.URL = f.URL
	}
	if f.given("t3-protocol") {
		state.Protocol = f.Protocol
	}
	for name, setting := range map[string]struct {
		saved *string
		value string
	}{"t3-base-dir": {&state.BaseDir, f.BaseDir}, "t3-token-file": {&state.TokenFile, f.TokenFile}, "t3-bin": {&state.Bin, f.Bin}} {
		if !f.given(name) {
			continue
		}
		// A later run may start in another folder. A bare command name is left to PATH.
		*setting.saved = setting.value
		if setting.value != "" && (name != "t3-bin" || filepath.Base(setting.value) != setting.value) {
			*setting.saved, err = filepath.Abs(setting.value)
		}
	}
	if _, unstartable := state.StartPort(); state.Start && unstartable != nil {
		return state, cli.Misuse("%w", unstartable)
	}
	if err != nil {
		return state, err
	}
	return state, unreadable
}

// reachT3 pairs with T3, asking a person at the terminal when it must. A connector that
// is enrolled, or that has shared folders, goes on without it, and reports what is wrong.
func reachT3(ctx context.Context, state *connector.State, options connector.Options, enrolled bool, shared sharing.Settings) error {
	alone := len(shared.Projects) > 0
	if state.Off && !alone && !enrolled {
		return cli.Misuse("--no-t3 needs a folder for this machine's own agents. Add --project DIR")
	}
	if state.Off {
		return nil
	}
	if !enrolled || options.PairingToken != "" {
		// This T3 is only for pairing. The connector, which may be another process, starts its own.
		stop, err := access.Start(ctx, state.T3Settings, options.T3())
		if err != nil {
			return err
		} else if stop != nil {
			defer stop()
		}
	}
	_, err := connector.Reach(ctx, state, options)
	if errors.Is(err, access.ErrNeedsPairing) && term.IsTerminal(int(os.Stdin.Fd())) {
		cli.Note(
			"T3 Code is running, but has not let the connector in. Make a pairing token in T3 Code\n(Settings, Connections), or with: t3 auth pairing create",
		)
		options.PairingToken = access.PastedCredential(cli.Ask(ctx, "Paste the pairing token or link: "))
		if options.PairingToken != "" {
			_, err = connector.Reach(ctx, state, options)
		}
	}
	if err == nil || (enrolled && options.PairingToken == "") {
		return nil
	}
	health, detail := access.Diagnose(err)
	switch {
	case options.PairingToken != "" || access.InUse(state.T3Settings, state.Pairing):
		return errors.New(detail)
	case !alone:
		return errors.New(detail + " To use Claude Code, Codex or another agent without T3 Code, add --project DIR")
	case health != protocol.HealthStopped:
		cli.Note("Going on without T3 Code. %s", detail)
	}
	return nil
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/connector"
	"agentcontroller/connector/host/t3"
	"agentcontroller/connector/link"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/protocol"
)

// reportCommand makes a command that reports on a connector.
func reportCommand(use, short string, report func(ctx context.Context, folder connector.Folder, state connector.State, asJSON bool) error) *cobra.Command {
	var folder connector.Folder
	var asJSON bool
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		folder = folderInUse(command, folder)
		state, err := folder.Load()
		if err != nil && !errors.Is(err, connector.ErrKeychain) {
			return err
		}
		return report(ctx, folder, state, asJSON)
	})
	addStateDirFlag(command, &folder)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// folderInUse also looks at the folders of agentctl up, when none was named.
func folderInUse(command *cobra.Command, folder connector.Folder) connector.Folder {
	if command.Flags().Changed("state-dir") {
		return folder
	}
	return likeliestFolder(folder, connector.Folder(filepath.Join(defaultDataDir(), wiring.ConnectorFolder)), connector.Folder(filepath.Join(defaultDataDir(), wiring.DemoConnectorFolder)))
}

func likeliestFolder(folders ...connector.Folder) connector.Folder {
	var running, used connector.Folder
	for _, folder := range folders {
		if folder.Running() {
			running = cmp.Or(running, folder)
		} else if _, err := os.Stat(folder.StatePath()); err == nil {
			used = cmp.Or(used, folder)
		}
	}
	return cmp.Or(running, used, folders[0])
}

type statusReport struct {
	Healthy          bool   `json:"healthy"`
	Enrolled         bool   `json:"enrolled"`
	Running          bool   `json:"running"`
	ServiceInstalled bool   `json:"serviceInstalled"`
	RotationPending  bool   `json:"rotationPending"`
	Server           string `json:"server,omitempty"`
	ConnectorID      string `json:"connectorId,omitempty"`
	EnvironmentID    string `json:"environmentId,omitempty"`
	connector.Runtime
}

func statusCommand() *cobra.Command {
	return reportCommand("status", "Show what the connector is doing", func(_ context.Context, folder connector.Folder, state connector.State, asJSON bool) (err error) {
		report := statusReport{Enrolled: state.Enrolled(), Running: folder.Running(), Server: state.Server, ConnectorID: state.ConnectorID, EnvironmentID: state.EnvironmentID}
		background, err := serviceOf(folder)
		if err != nil {
			return err
		}
		report.ServiceInstalled, report.RotationPending = background.Installed(), state.Rotation != connector.Rotation{}
		if report.Running {
			if report.Runtime, err = folder.Runtime(); err != nil {
				return err
			}
		}
		problem := report.problem()
		report.Healthy = problem == nil
		switch {
		case asJSON:
			err = printJSON(report)
		case report.Healthy:
			say("Connected to %s as environment %s.\nT3 Code %s, protocol %d. %s", report.Server, report.EnvironmentID, report.Workspace.T3Version, report.Workspace.T3Protocol, report.Workspace.Detail)
		}
		return cmp.Or(problem, err)
	})
}

func (r statusReport) problem() error {
	switch {
	case !r.Enrolled:
		return connector.ErrNotEnrolled
	case !r.Running && r.ServiceInstalled:
		return errors.New("the connector's service is not running. See why with agentctl logs, and start it with agentctl start")
	case !r.Running:
		return errors.New("the connector is not running. Start it with agentctl connect, or agentctl up")
	case !r.Linked:
		return fmt.Errorf("the connector is running, but not connected to %s: %s", r.Server, cmp.Or(r.LinkError, "it is still dialling"))
	case r.Workspace == nil:
		return errors.New("the connector is still looking for T3 Code")
	case r.Workspace.Health != protocol.HealthReady:
		return errors.New(r.Workspace.Detail)
	default:
		return nil
	}
}

type doctorReport struct {
	Healthy bool          `json:"healthy"`
	Checks  []doctorCheck `json:"checks"`
}

type doctorCheck struct {
	ID     string `json:"id"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// check adds a result, and reports whether it passed.
func (r *doctorReport) check(id string, err error, format string, args ...any) bool {
	detail := fmt.Sprintf(format, args...)
	if err != nil {
		r.Healthy, detail = false, err.Error()
	}
	r.Checks = append(r.Checks, doctorCheck{ID: id, OK: err == nil, Detail: detail})
	return err == nil
}

func doctorCommand() *cobra.Command {
	return reportCommand("doctor", "Test each part of the connector's set-up, changing nothing", func(ctx context.Context, folder connector.Folder, state connector.State, asJSON bool) (err error) {
		report := doctorReport{Healthy: true}
		report.checkGateway(ctx, folder, state)
		report.checkT3(ctx, folder, state)
		if asJSON {
			err = printJSON(report)
		} else {
			var rows [][]string
			for _, c := range report.Checks {
				rows = append(rows, []string{map[bool]string{true: "ok", false: "FAIL"}[c.OK], c.ID, c.Detail})
			}
			err = printTable(rows)
		}
		if !report.Healthy {
			return errors.New("some checks failed")
		}
		return err
	})
}

func (r *doctorReport) checkGateway(ctx context.Context, folder connector.Folder, state connector.State) {
	if !state.Enrolled() {
		r.check("state", connector.ErrNotEnrolled, "")
		return
	}
	r.check("state", nil, "%s", folder.StatePath())
	info, err := os.Stat(folder.StatePath())
	if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		err = fmt.Errorf("others can read the connector's secrets. Run chmod 600 %s", folder.StatePath())
	}
	r.check("permissions", err, "only you can read the secrets")
	readable := r.checkStorage(folder, state)
	if state.Rotation != (connector.Rotation{}) {
		r.check("rotation", errors.New("a rotation was cut short. Finish it with agentctl rotate"), "")
	}
	if r.check("cloud", state.Health(ctx), "%s answers", state.Server) && readable {
		r.check("cloud_auth", state.WithWorkingSecret(ctx, link.Client.CheckCredential), "the gateway accepts this connector")
	}
}

func (r *doctorReport) checkStorage(folder connector.Folder, state connector.State) bool {
	_, err := folder.Load()
	place := folder.StatePath()
	if state.SecretEntry != "" {
		place = "the OS keychain, under " + connector.KeychainService
	} else if state.Storage == connector.StorageKeychain {
		place += ", because no keychain took it"
	}
	return r.check("credential_storage", err, "the secret is in %s", place)
}

func (r *doctorReport) checkT3(ctx context.Context, folder connector.Folder, state connector.State) {
	plain := func(err error) error {
		if err == nil {
			return nil
		}
		_, detail := t3.Diagnose(err)
		return errors.New(detail)
	}
	access, err := t3.Find(ctx, state.T3Settings)
	if !r.check("t3", plain(err), "version %s at %s", access.Descriptor.Version, access.Server.URL) {
		return
	}
	options := new(t3Flags).options(folder)
	options.Pair = func(context.Context) (string, error) { return "", errors.New("it has no token that works") }
	access, err = connector.Reach(ctx, &state, options)
	if !r.check("t3_auth", plain(err), "the token lasts until %s", access.Grant.ExpiresAt.Format(time.DateOnly)) {
		return
	}
	session, err := t3.Open(ctx, access.Server, access.Descriptor, access.Grant.Token, state.Protocol, options.Clock)
	version := 0
	if err == nil {
		version = session.Protocol
		session.Close()
	}
	r.check("t3_capabilities", plain(err), "its threads can be read, by protocol %d", version)
}

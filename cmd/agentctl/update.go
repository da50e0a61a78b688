package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"

	"agentcontroller/connector"
	"agentcontroller/infra/release"
)

type updateFlags struct {
	gateway              client
	folder               connector.Folder
	check, force, asJSON bool
}

type updateReport struct {
	Installed string `json:"installed"`
	Offered   string `json:"offered"`
	// Current is true when this program was already the one on offer.
	Current bool `json:"current"`
	Updated bool `json:"updated"`
}

func updateCommand() *cobra.Command {
	var f updateFlags
	command := &cobra.Command{Use: "update", Short: "Replace this program with the release that your gateway offers", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		report, err := f.run(ctx)
		switch {
		case err != nil:
			return err
		case f.asJSON:
			return printJSON(report)
		case report.Current:
			say("agentctl %s is the release that %s offers.", report.Installed, f.gateway.Server)
		case report.Updated:
			say("Updated agentctl from %s to %s. A gateway or connector that you started by hand stays the old one until you restart it.", report.Installed, report.Offered)
		default:
			say("This is agentctl %s, and %s offers %s.", report.Installed, f.gateway.Server, report.Offered)
		}
		return nil
	})
	command.Flags().StringVar(&f.gateway.Server, "server", "", "the gateway's address (default: the connector's, or else the CLI's)")
	command.Flags().BoolVar(&f.gateway.allowHTTP, "allow-http", false, "permit plain HTTP to a private address")
	command.Flags().BoolVar(&f.check, "check", false, "only say what is offered")
	command.Flags().BoolVar(&f.force, "force", false, "install it even if it is older than this one")
	command.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	addStateDirFlag(command, &f.folder)
	return command
}

func (f *updateFlags) run(ctx context.Context) (report updateReport, err error) {
	state, _ := f.folder.Load() // a state that this release cannot read is a reason to update
	f.gateway.Server = cmp.Or(f.gateway.Server, state.Server)
	if err := f.gateway.findServer("--server"); err != nil {
		return report, err
	}
	offered, archive, err := f.offer(ctx)
	if err != nil {
		return report, err
	}
	path, running, err := ownProgram()
	report = updateReport{Installed: version(), Offered: offered, Current: release.Checksum(running) == archive.ProgramSHA256}
	if err != nil || f.check {
		return report, err
	}
	if !report.Current {
		if older(offered, report.Installed) && !f.force {
			return report, fmt.Errorf("%s offers %s, which is older than this %s. To go back to it, add --force", f.gateway.Server, offered, report.Installed)
		}
		if err := f.install(ctx, archive, path); err != nil {
			return report, fmt.Errorf("nothing was changed: %w", err)
		}
		report.Updated = true
	}
	return report, f.updateService(ctx, archive)
}

func (f *updateFlags) offer(ctx context.Context) (version string, _ release.Archive, _ error) {
	var manifest release.Manifest
	data, err := f.download(ctx, release.ManifestFile, maxReplyBytes)
	if err == nil {
		err = json.Unmarshal(data, &manifest)
	}
	if err != nil {
		return "", release.Archive{}, fmt.Errorf("%s offers no release of agentctl: %w", f.gateway.Server, err)
	}
	i := slices.IndexFunc(manifest.Archives, func(a release.Archive) bool { return a.OS == runtime.GOOS && a.Arch == runtime.GOARCH })
	if i < 0 {
		return "", release.Archive{}, fmt.Errorf("%s offers no agentctl for %s on %s", f.gateway.Server, runtime.GOOS, runtime.GOARCH)
	}
	return manifest.Version, manifest.Archives[i], nil
}

func (f *updateFlags) download(ctx context.Context, name string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.gateway.Server+release.Path+url.PathEscape(name), nil)
	if err != nil {
		return nil, err
	}
	response, err := fetch(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("asked for %s, it answered %s", name, response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, limit))
}

func ownProgram() (path string, content []byte, err error) {
	path, err = os.Executable()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		content, err = os.ReadFile(path)
	}
	return path, content, err
}

// older is false when either has no version, as a build outside Git has none.
func older(offered, installed string) bool {
	theirs, theirErr := semver.NewVersion(offered)
	ours, ourErr := semver.NewVersion(installed)
	return theirErr == nil && ourErr == nil && theirs.LessThan(ours)
}

// install puts the new program in place only once it has shown that it runs here.
func (f *updateFlags) install(ctx context.Context, archive release.Archive, path string) error {
	next, err := os.CreateTemp(filepath.Dir(path), ".new-*-"+filepath.Base(path))
	if err != nil {
		return fmt.Errorf("%w. Run this as the user who installed agentctl", err)
	}
	defer os.Remove(next.Name())
	note("Downloading %s.", archive.Name)
	program, err := f.download(ctx, archive.Name, release.MaxBytes)
	if err == nil {
		program, err = archive.Unpack(program)
	}
	if err == nil {
		_, err = next.Write(program)
	}
	if err = errors.Join(err, next.Chmod(0o755), next.Sync(), next.Close()); err != nil {
		return err
	}
	if err := exec.CommandContext(ctx, next.Name(), "--version").Run(); err != nil {
		return fmt.Errorf("the new program does not run on this machine: %w", err)
	}
	if runtime.GOOS != "windows" {
		return os.Rename(next.Name(), path)
	}
	// Windows lets a running program be renamed, but not replaced.
	if err := os.Rename(path, path+".old"); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), path); err != nil {
		return errors.Join(err, os.Rename(path+".old", path))
	}
	return nil
}

// updateService replaces the service's own copy, also when an earlier update was cut off before it.
func (f *updateFlags) updateService(ctx context.Context, archive release.Archive) error {
	s, err := serviceOf(f.folder)
	if err != nil || !s.Installed() {
		return nil //nolint:nilerr // a system without services has none to update
	}
	if pinned, _ := os.ReadFile(s.Program()); release.Checksum(pinned) == archive.ProgramSHA256 {
		return nil
	}
	path, _, err := ownProgram()
	wasRunning := f.folder.Running()
	if err == nil {
		err = s.halt(ctx)
	}
	if err == nil {
		err = s.Pin(path)
	}
	if wasRunning {
		err = errors.Join(err, s.Start(ctx))
	}
	if err != nil {
		return fmt.Errorf("agentctl is current, but its service is not: %w. Run agentctl update again", err)
	}
	note("The service has the new program too.")
	return nil
}

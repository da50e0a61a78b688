package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/cmd/agentctl/internal/hosting"
	"agentcontroller/infra/backup"
	"agentcontroller/infra/local"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/httpapi"
)

func backupCommand() *cobra.Command {
	return archiveCommand("backup FILE", "Copy the gateway's records, files and keys into one zip file, even while it serves",
		"Wrote %[1]s, %.1[3]f MiB. It holds the gateway's keys, so guard it like the data folder.", writeBackup)
}

func restoreCommand() *cobra.Command {
	return archiveCommand("restore FILE", "Bring a backup back, into a data folder that is new or empty",
		"Restored %[1]s, %.1[3]f MiB, into %[2]s.", func(ctx context.Context, dataDir, file string) (contents backup.Contents, err error) {
			base, err := hosting.NewBase()
			if err == nil {
				contents, err = backup.Restore(ctx, base, file, dataDir)
			}
			if err != nil {
				err = fmt.Errorf("cannot restore %s: %w", file, err)
			}
			return contents, err
		})
}

// archiveCommand reports with a format that takes the file, the folder and the size.
func archiveCommand(use, short, report string, run func(ctx context.Context, dataDir, file string) (backup.Contents, error)) *cobra.Command {
	var dataDir string
	var asJSON bool
	command := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	command.RunE = action(func(ctx context.Context, args []string) error {
		contents, err := run(ctx, dataDir, args[0])
		if err != nil {
			return err
		} else if asJSON {
			return cli.PrintJSON(contents)
		}
		cli.Say(report, args[0], dataDir, float64(contents.Bytes)/(1<<20))
		return nil
	})
	command.Flags().StringVar(&dataDir, "data", config.DefaultDataDir(), "the gateway's data folder")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// writeBackup replaces an earlier file only with one that has been read back whole.
func writeBackup(ctx context.Context, dataDir, file string) (contents backup.Contents, err error) {
	if _, err := os.Stat(filepath.Join(dataDir, wiring.TableFile)); err != nil {
		return contents, fmt.Errorf("there is no gateway's data at %s. Name its folder with --data", dataDir)
	}
	if within(dataDir, file) {
		return contents, cli.Misuse("a backup belongs outside the data folder")
	}
	if present, err := os.Stat(file); err == nil && present.IsDir() {
		return contents, cli.Misuse("%s is a folder. Name a file, such as %s", file, filepath.Join(file, "gateway.zip"))
	}
	partial, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".partial-")
	if err != nil {
		return contents, err
	}
	defer os.Remove(partial.Name())
	err = errors.Join(copyData(ctx, dataDir, partial), partial.Sync(), partial.Close())
	if err == nil {
		contents, err = backup.Check(partial.Name())
	}
	if err != nil {
		return contents, fmt.Errorf("no backup was made: %w", err)
	}
	return contents, atomic.ReplaceFile(partial.Name(), file)
}

func within(dir, path string) bool {
	dir, _ = filepath.Abs(dir) // without a working folder, neither can be opened
	path, _ = filepath.Abs(path)
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// copyData asks the server that has the folder open, or else opens it.
func copyData(ctx context.Context, dataDir string, to io.Writer) error {
	data := hosting.Storage{DataDir: dataDir, Platform: "embedded"}
	gateway, release, inUse := data.OpenIdle(ctx)
	if inUse == nil {
		return errors.Join(backup.Write(ctx, gateway, dataDir, to), release())
	}
	operator, err := config.ReadLogin(config.OperatorLoginPath(dataDir))
	if err != nil {
		return inUse
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, operator.Server+local.BackupPath, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Operator "+operator.Token)
	response, err := apiclient.Fetch(request)
	if err != nil {
		return errors.Join(inUse, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		envelope := httpapi.Envelope{Error: &fault.Error{Message: "the gateway answered " + response.Status}}
		_ = json.NewDecoder(io.LimitReader(response.Body, apiclient.MaxReplyBytes)).Decode(&envelope) // or only the status is known
		return envelope.Error
	}
	_, err = io.Copy(to, response.Body)
	return err
}

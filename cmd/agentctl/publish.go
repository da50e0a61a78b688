package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/app"
	"agentcontroller/shared/model/board"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/settings"
	"agentcontroller/shared/wire"
)

// uploadTimeout lets the largest image through at 20 KiB a second.
const uploadTimeout = 15 * time.Minute

type publishFlags struct {
	factoryFlags
	version, board, channel, notes string
	mandatory, rolloutOnly, asJSON bool
}

func publishCommand() *cobra.Command {
	var f publishFlags
	command := &cobra.Command{Use: "publish FILE --version VERSION", Short: "Upload a firmware image, and make it a release", Args: cobra.ExactArgs(1)}
	command.RunE = action(func(ctx context.Context, args []string) error {
		image, err := readImage(args[0])
		if err != nil {
			return err
		}
		draft := f.draft(image)
		if _, err := draft.Stored(board.Default, settings.MaxImageBytes); err != nil {
			return cli.Misuse("%w", err)
		}
		release, err := f.publish(ctx, draft, image)
		if err != nil {
			return err
		}
		if f.asJSON {
			return cli.PrintJSON(map[string]any{"release": release})
		}
		cli.Say("Version %s for %s is on the %s channel, as %s.", release.Version, release.HardwareModel, release.Channel, release.ID)
		return nil
	})
	f.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&f.version, "version", "", "the version that the image reports, such as 1.4.0")
	flags.StringVar(&f.board, "board", "", "the hardware model (default: the gateway's DEFAULT_HARDWARE_MODEL)")
	flags.StringVar(&f.channel, "channel", firmware.Stable, "stable or beta")
	flags.StringVar(&f.notes, "notes", "", "what has changed")
	flags.BoolVar(&f.mandatory, "mandatory", false, "make devices install it, whatever their mode")
	flags.BoolVar(&f.rolloutOnly, "rollout-only", false, "offer it only by pins and rollouts, not as the latest")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	_ = command.MarkFlagRequired("version") // it is declared just above
	return command
}

func readImage(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	image, err := io.ReadAll(io.LimitReader(file, settings.MaxImageBytes+1))
	if err == nil && (len(image) == 0 || len(image) > settings.MaxImageBytes) {
		err = fmt.Errorf("%s is empty, or over the limit of 16 MiB (%d bytes)", path, settings.MaxImageBytes)
	}
	return image, err
}

func (f *publishFlags) draft(image []byte) firmware.Draft {
	typed := func(flag string) wire.String { return wire.String(strings.TrimSpace(flag)) }
	return firmware.Draft{
		Version: typed(f.version), HardwareModel: typed(f.board), Channel: typed(f.channel), ReleaseNotes: typed(f.notes), Mandatory: f.mandatory,
		RolloutOnly: f.rolloutOnly, SizeBytes: int64(len(image)), SHA256: wire.String(fmt.Sprintf("%x", sha256.Sum256(image))),
	}
}

func (f *publishFlags) publish(ctx context.Context, draft firmware.Draft, image []byte) (release firmware.Release, err error) {
	server, err := f.server(ctx)
	if err != nil {
		return release, err
	}
	if server == nil {
		err = f.directly(ctx, func(gateway *app.App) (err error) {
			release, err = gateway.Updates.PublishImage(ctx, draft, image)
			return err
		})
		return release, err
	}
	var reply struct {
		Release firmware.Release
		Upload  *struct {
			URL, FinalizeURL string
			Headers          map[string]string
		}
	}
	if err := server.Call(ctx, http.MethodPost, "/v1/factory/firmware/uploads", draft, &reply); err != nil {
		return release, err
	}
	if reply.Upload == nil {
		cli.Note("The gateway has this image already.")
		return reply.Release, nil
	}
	if err := putImage(ctx, reply.Upload.URL, reply.Upload.Headers, image); err != nil {
		return release, fmt.Errorf("the upload failed, and nothing is published. Run the command again (%w)", err)
	}
	err = server.Call(ctx, http.MethodPost, reply.Upload.FinalizeURL, nil, &reply)
	return reply.Release, err
}

// putImage sends no credential: the link is its own, and may lead to S3.
func putImage(ctx context.Context, link string, headers map[string]string, image []byte) error {
	body := io.Reader(bytes.NewReader(image))
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar := progressbar.DefaultBytes(int64(len(image)), "Uploading")
		defer bar.Exit() //nolint:errcheck // it only ends the line
		body = io.TeeReader(body, bar)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, link, body)
	if err != nil {
		return err
	}
	request.ContentLength = int64(len(image))
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := (&http.Client{Timeout: uploadTimeout}).Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the signed link
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 300)) // the status alone will do
		return fmt.Errorf("%s: %s", response.Status, cli.OneLine(string(reason)))
	}
	return nil
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/hosting"
	"agentcontroller/shared/app"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/provisioning"
	"agentcontroller/shared/model/board"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/factory"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/shellrules"
	"agentcontroller/shared/wire"
)

// Where the firmware's partition table has its NVS.
const nvsOffset, nvsSize, chip = "0x9000", "0x6000", "esp32s3"

// hostModel keeps a board's images from the controller that is a program.
const hostModel = "host"

type provisionFlags struct {
	factoryFlags
	board, label, profile, gatewayURL, rootCA, out string
	unlisted, host, asJSON                         bool
}

// provisioned leaves out the secret, which is in the seed alone.
type provisioned struct {
	Device          device.View `json:"device"`
	Board           board.Board `json:"board"`
	GatewayBaseURL  string      `json:"gatewayBaseUrl"`
	SeedFile        string      `json:"seedFile"`
	GenerateCommand string      `json:"generateCommand,omitempty"`
	FlashCommand    string      `json:"flashCommand,omitempty"`
	RunCommand      string      `json:"runCommand,omitempty"`
	ClaimCode       string      `json:"claimCode"`
	factory.Label
}

func provisionCommand() *cobra.Command {
	var f provisionFlags
	command := &cobra.Command{Use: "provision --board BOARD", Short: "Give one board its identity, and print how to flash and claim it", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		request, err := f.request()
		if err != nil {
			return err
		}
		unit, err := f.makeUnit(ctx, request)
		if refusal, refused := fault.As(err); refused && refusal.Code == factory.CodeLoopback {
			return fmt.Errorf("%w Start the gateway with agentctl up --lan, or give its address with --gateway-url", err)
		} else if err != nil {
			return err
		}
		seedFile := cmp.Or(f.out, unit.NvsSeedFilename)
		if err := writeNew(seedFile, unit.NvsSeed); err != nil {
			return err
		}
		warnOfAddress(unit, f.host)
		if f.asJSON {
			return cli.PrintJSON(describeUnit(unit, seedFile, f.host))
		}
		return describeUnit(unit, seedFile, f.host).print()
	})
	f.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&f.board, "board", "", "one of "+knownBoards())
	flags.BoolVar(&f.unlisted, "unlisted", false, "take a board that is none of those")
	flags.BoolVar(&f.host, "host", false, "for the controller that runs as a program; --board may then be any name, and is \"host\" by default")
	flags.StringVar(&f.label, "label", device.DefaultLabel, "the controller's name")
	flags.StringVar(&f.profile, "profile", "", "agent-controller (the default), read-only or power-controller")
	flags.StringVar(&f.gatewayURL, "gateway-url", "", "where the board finds the gateway (default: the gateway's shared address)")
	flags.StringVar(
		&f.rootCA,
		"root-ca",
		"",
		"a PEM file with the gateway's root certificate, if that is private (default: the gateway's GATEWAY_TLS_ROOT_CA_PEM)",
	)
	flags.StringVar(&f.out, "out", "", "the file for the NVS seed, which must not exist (default DEVICE_ID.nvs.csv)")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return command
}

func knownBoards() string {
	var ids []string
	for _, known := range board.Known() {
		ids = append(ids, known.ID)
	}
	return strings.Join(ids, ", ")
}

// request checks all that it can, before a unit is made.
func (f *provisionFlags) request() (request provisioning.UnitRequest, err error) {
	typed := func(flag string) wire.String { return wire.String(strings.TrimSpace(flag)) }
	request = provisioning.UnitRequest{Label: typed(f.label), UnitOrder: provisioning.UnitOrder{
		HardwareModel: typed(f.board), Profile: typed(f.profile), GatewayBaseURL: typed(f.gatewayURL), RefuseLoopback: !f.host,
	}}
	if model := string(request.HardwareModel); f.host {
		request.HardwareModel = wire.String(cmp.Or(model, hostModel))
	} else if model == "" || (board.Describe(model).Display == nil && !f.unlisted) {
		return request, cli.Misuse("--board must be one of %s. For a board of your own, add --unlisted; with no board, use --host", knownBoards())
	}
	if _, err := device.Origin("--gateway-url", f.gatewayURL); err != nil && f.gatewayURL != "" {
		return request, cli.Misuse("%w", err)
	}
	if _, err := os.Lstat(f.out); err == nil {
		return request, fmt.Errorf("%s exists, and may be another board's only copy of its secret. Choose another name with --out", f.out)
	}
	if f.rootCA == "" {
		return request, nil
	}
	var root factory.Certificates
	saved, err := os.ReadFile(f.rootCA)
	if err == nil {
		err = root.UnmarshalText(saved)
	}
	if err != nil {
		return request, fmt.Errorf("cannot use --root-ca %s: %w", f.rootCA, err)
	}
	request.RootCaPem = wire.String(root)
	return request, nil
}

func (f *provisionFlags) makeUnit(ctx context.Context, request provisioning.UnitRequest) (unit provisioning.FactoryUnit, err error) {
	server, err := f.server(ctx)
	if err != nil {
		return unit, err
	}
	if server != nil {
		err = server.Call(ctx, http.MethodPost, "/v1/factory/devices", request, &unit)
		return unit, err
	}
	err = f.directly(ctx, func(gateway *app.App) (err error) {
		s := gateway.Settings
		request.GatewayBaseURL = wire.String(request.GatewayBaseURL.Or(cmp.Or(s.BoardURL(), hosting.UsualURL(s))))
		unit, err = gateway.Provisioning.MakeUnit(ctx, request)
		return err
	})
	return unit, err
}

// writeNew writes a file that only its owner can read, and never over another.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func warnOfAddress(unit provisioning.FactoryUnit, host bool) {
	switch address := unit.GatewayBaseURL; {
	case strings.HasSuffix(address, ".ts.net") && !host:
		cli.Note("A board cannot join a tailnet. Unless its network routes to %s, use agentctl up --lan, and provision again.", address)
	case strings.HasPrefix(address, "https:") && !strings.Contains(unit.NvsSeed, "\nroot_ca,"):
		cli.Note("The seed has no root certificate. If that of %s is a private one, provision again with --root-ca.", address)
	}
}

func describeUnit(unit provisioning.FactoryUnit, seedFile string, host bool) provisioned {
	p := provisioned{
		Device:         unit.Device,
		Board:          unit.Board,
		GatewayBaseURL: unit.GatewayBaseURL,
		SeedFile:       seedFile,
		ClaimCode:      unit.ClaimCode,
		Label:          unit.Label,
	}
	if host {
		p.RunCommand = fmt.Sprintf("bin/controller --state ~/.controller-%s --seed %s", shellPath(unit.Device.ID), shellPath(seedFile))
		return p
	}
	image := strings.TrimSuffix(seedFile, filepath.Ext(seedFile)) + ".bin"
	if image == seedFile {
		image += ".bin"
	}
	p.GenerateCommand = fmt.Sprintf("python -m esp_idf_nvs_partition_gen generate %s %s %s", shellPath(seedFile), shellPath(image), nvsSize)
	p.FlashCommand = fmt.Sprintf("python -m esptool --chip %s write_flash %s %s", chip, nvsOffset, shellPath(image))
	return p
}

var plainPath = lazy.Regexp(`^[\w./-]+$`)

// shellPath makes a path one argument of a command that will be pasted into a shell.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plainPath().MatchString(path) {
		return path
	}
	return shellrules.SingleQuote(path)
}

// print ends with the claim link, on a line of its own.
func (p provisioned) print() error {
	drawing, err := cli.DrawQR(p.ClaimURL, term.IsTerminal(int(os.Stdout.Fd())))
	if err != nil {
		return err
	}
	cli.Say("Made %s, a %s that will call %s", p.Device.ID, p.Board.Label, p.GatewayBaseURL)
	if p.RunCommand != "" {
		cli.Say("Its secret is in %s alone. Delete that file after the first start, and leave out --seed.\n", p.SeedFile)
		cli.Say("After make firmware, run:\n\n  %s\n", p.RunCommand)
	} else {
		cli.Say("Its secret is in %s alone. Delete that file and its image once the board works.\n", p.SeedFile)
		cli.Say("With the board plugged in and its firmware flashed, run:\n\n  %s\n  %s\n", p.GenerateCommand, p.FlashCommand)
	}
	cli.Say("Then claim it by %s, with the code %s or this link:", p.Device.ClaimCodeExpiresAt.Local().Format("2 January"), p.ClaimCode)
	_, err = fmt.Fprintf(os.Stdout, "%s%s\n", drawing, cli.OneLine(p.ClaimURL))
	return err
}

package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/infra/simdevice"
	"agentcontroller/shared/model/factory"
)

const (
	maxCopies    = 10_000
	maxSpeed     = 1000
	maxSeedBytes = 64 << 10
	// replyWithin ends a run that only waits for a reply.
	replyWithin = 5 * time.Minute
)

type simDeviceFlags struct {
	simdevice.Plan
	server, id, secret string
	copies             int
	duration           time.Duration
	allowHTTP, asJSON  bool
}

func simulateDeviceCommand() *cobra.Command {
	var f simDeviceFlags
	command := &cobra.Command{
		Use: "device [SEED.csv...]", Short: "Run simulated controllers, with the reference firmware's limits", RunE: action(f.run),
		Long: "Run simulated controllers, and report what the reference firmware would have choked on.\n" +
			"Each takes its identity from an NVS seed, as agentctl firmware provision writes, or from --id and --secret.",
	}
	flags := command.Flags()
	flags.StringVar(&f.server, "server", "", "the gateway's address (default: the seed's, or as for agentctl send)")
	flags.BoolVar(&f.allowHTTP, "allow-http", false, "permit plain HTTP to a private --server")
	flags.StringVar(&f.id, "id", "", "the device's id")
	flags.StringVar(&f.secret, "secret", "", "its secret")
	flags.StringVar(&f.Prompt, "prompt", "", "send this from each copy, and print the reply")
	flags.IntVar(&f.copies, "copies", 1, "how many copies of each device to run")
	flags.DurationVar(&f.duration, "for", 0, "how long to run (default: until the reply, or else until interrupted)")
	flags.Float64Var(&f.Speed, "speed", 1, "poll so many times as often as firmware does")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return command
}

func (f *simDeviceFlags) run(ctx context.Context, seedFiles []string) error {
	identities, err := f.identities(seedFiles)
	switch {
	case err != nil:
		return err
	case f.copies < 1 || f.copies > maxCopies/len(identities):
		return cli.Misuse("--copies must be at least 1, and make at most %d in all", maxCopies)
	case !(f.Speed >= 1 && f.Speed <= maxSpeed) || f.duration < 0:
		return cli.Misuse("--speed must be from 1 to %d, and --for not negative", maxSpeed)
	}
	f.Prompt = strings.TrimSpace(f.Prompt)
	if f.Prompt != "" && f.duration == 0 {
		f.UntilReply = true
		f.duration = replyWithin
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Not a deadline, which a connection would take for a timeout of its own.
	if f.duration > 0 {
		time.AfterFunc(f.duration, stop)
	}
	cli.Note("Calling %s. Ctrl-C ends the run, and prints its report.", identities[0].Gateway)
	report := simdevice.Run(ctx, slices.Repeat(identities, f.copies), f.Plan)
	if f.asJSON {
		err = cli.PrintJSON(report)
	} else {
		err = printDeviceReport(report)
	}
	if len(report.Troubles) > 0 {
		return errors.New("the reference firmware would have had trouble")
	}
	return err
}

func (f *simDeviceFlags) identities(seedFiles []string) (identities []simdevice.Identity, err error) {
	id := strings.TrimSpace(f.id)
	secret := strings.TrimSpace(f.secret)
	if (id == "") != (secret == "") || (id == "") == (len(seedFiles) == 0) {
		return nil, cli.Misuse("give either seed files, or both --id and --secret")
	}
	if id != "" {
		identity, err := f.identity(map[string]string{"dev_id": id, "dev_secret": secret})
		return []simdevice.Identity{identity}, err
	}
	for _, file := range seedFiles {
		seed, err := readSeed(file)
		if err != nil {
			return nil, err
		}
		identity, err := f.identity(seed)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		identities = append(identities, identity)
	}
	return identities, nil
}

func (f *simDeviceFlags) identity(seed map[string]string) (identity simdevice.Identity, err error) {
	gateway := apiclient.Client{
		Login:     config.Login{Server: cmp.Or(f.server, seed["gw_url"])},
		AllowHTTP: f.allowHTTP || (f.server == "" && seed["gw_url"] != ""),
	}
	if err := gateway.FindServer("--server"); err != nil {
		return identity, err
	}
	identity.ID = seed["dev_id"]
	identity.Secret = seed["dev_secret"]
	if roots := x509.NewCertPool(); roots.AppendCertsFromPEM([]byte(seed["root_ca"] + "\n" + seed["root_ca_next"])) {
		identity.Roots = roots
	}
	identity.Gateway, err = url.Parse(gateway.Server)
	return identity, err
}

func readSeed(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSeedBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSeedBytes {
		return nil, fmt.Errorf("%s is not an NVS seed: it is over the limit of %d bytes", path, maxSeedBytes)
	}
	seed, err := factory.ReadSeed(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not an NVS seed: %w", path, err)
	}
	return seed, nil
}

func printDeviceReport(report simdevice.Report) error {
	for _, reply := range slices.Compact(report.Replies) {
		cli.Say("%s\n", reply)
	}
	ms := func(value float64) string { return fmt.Sprintf("%.1f", value) }
	rows := [][]string{{"ROUTE", "CALLS", "P50 MS", "P95 MS", "MAX MS", "STATUSES"}}
	for _, route := range report.Routes {
		var statuses []string
		for _, status := range slices.Sorted(maps.Keys(route.Statuses)) {
			statuses = append(statuses, fmt.Sprintf("%s×%d", cmp.Or(strings.TrimLeft(fmt.Sprint(status), "0"), "none"), route.Statuses[status]))
		}
		rows = append(rows, []string{route.Route, fmt.Sprint(route.Calls), ms(route.P50Ms), ms(route.P95Ms), ms(route.MaxMs), strings.Join(statuses, " ")})
	}
	err := cli.PrintTable(rows)
	cli.Say(
		"\nCopies: %d. Seconds: %.1f. Events: %d. Replies: %d. Troubles: %d.",
		report.Copies,
		report.Seconds,
		report.Events,
		len(report.Replies),
		len(report.Troubles),
	)
	for _, trouble := range report.Troubles {
		cli.Say("%s ×%d, at %s: %s", trouble.Kind, trouble.Count, trouble.Route, cli.OneLine(trouble.Detail))
	}
	return err
}

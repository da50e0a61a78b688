// Command localaws runs moto with a table, a bucket and queues, for sam local and agentctl serve --platform aws.
// It runs in the project's folder, until it is interrupted. What moto holds goes with it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"agentcontroller/shared/platform/platformtest"
)

// samconfig.toml names the first.
const (
	samFile   = ".aws-sam/local.json"
	shellFile = ".aws-sam/local.env"
)

func main() {
	log.SetFlags(0)
	addr := flag.String("addr", "127.0.0.1:4566", "where moto listens. Containers on Linux reach only the address of Docker's bridge")
	flag.Parse()
	if err := run(*addr); err != nil {
		log.Fatal(err)
	}
}

func run(addr string) error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	stop, err := platformtest.StartMoto(addr)
	if err != nil {
		return fmt.Errorf("cannot start moto_server: %w", err)
	}
	defer stop()
	stack, err := platformtest.CreateStack(ctx, "agent-controller-local")
	if err == nil {
		err = save(stack)
	}
	if err != nil {
		return err
	}
	fmt.Printf(`moto is at %s. In another terminal:
  sam build && sam local start-api
  sam local invoke AccountFunction --event events/account-health.json
  (. %s && bin/agentctl up --demo --platform aws)
`, *stack.Config.BaseEndpoint, shellFile)
	<-ctx.Done()
	return nil
}

func save(stack platformtest.Stack) error {
	endpoint, err := url.Parse(*stack.Config.BaseEndpoint)
	if err != nil {
		return err
	}
	fromContainer := "http://host.docker.internal:" + endpoint.Port()
	// SAM has no local WebSocket API, and the template's address would be a real one.
	variables := map[string]string{"AWS_ENDPOINT_URL": fromContainer, "SOCKET_URL": fromContainer + "/live"}
	for _, variable := range stack.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	forSAM, err := json.MarshalIndent(map[string]any{"Parameters": variables}, "", "  ")
	if err != nil {
		return err
	}
	var forShell string
	for _, variable := range slices.Concat(stack.Environ(), platformtest.SDKEnviron(endpoint.String())) {
		forShell += "export " + variable + "\n"
	}
	forShell += "unset AWS_PROFILE AWS_SESSION_TOKEN\n"
	return errors.Join(os.MkdirAll(".aws-sam", 0o755), os.WriteFile(samFile, forSAM, 0o644), os.WriteFile(shellFile, []byte(forShell), 0o644))
}

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
)

func findSAM() error {
	if _, err := exec.LookPath("sam"); err != nil {
		return fmt.Errorf("deploying needs the AWS SAM CLI: %w", err)
	}
	return nil
}

func sam(ctx context.Context, out io.Writer, environ []string, args ...string) error {
	command := exec.CommandContext(ctx, "sam", args...)
	command.Env = append(os.Environ(), environ...)
	command.Stdin = os.Stdin
	command.Stdout = out
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("sam %s: %w", args[0], err)
	}
	return nil
}

// where names the region, so that sam and the SDK cannot each find another.
func (d deployment) where() []string {
	return []string{"--stack-name", d.stack, "--region", d.aws.Region}
}

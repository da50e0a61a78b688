package main

import (
	"bytes"
	"context"
	"encoding/json"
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
	command.Env, command.Stdin, command.Stdout, command.Stderr = append(os.Environ(), environ...), os.Stdin, out, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("sam %s: %w", args[0], err)
	}
	return nil
}

// where names the region, so that sam and the SDK cannot each find another.
func (d deployment) where() []string {
	return []string{"--stack-name", d.stack, "--region", d.aws.Region}
}

func (d deployment) outputs(ctx context.Context) (map[string]string, error) {
	var text bytes.Buffer
	if err := sam(ctx, &text, nil, append([]string{"list", "stack-outputs", "--output", "json"}, d.where()...)...); err != nil {
		return nil, err
	}
	var list []struct{ OutputKey, OutputValue string }
	if err := json.NewDecoder(&text).Decode(&list); err != nil {
		return nil, fmt.Errorf("read the stack's outputs: %w", err)
	}
	outputs := map[string]string{}
	for _, output := range list {
		outputs[output.OutputKey] = output.OutputValue
	}
	if outputs["SiteBucketName"] == "" {
		return nil, fmt.Errorf("the stack %s has no output SiteBucketName, so this template has not been applied to it", d.stack)
	}
	return outputs, nil
}

// Package ssmkey keeps the sealing key in SSM Parameter Store.
package ssmkey

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/seal"
)

// ForTable returns the key that belongs to a table's data. CloudFormation cannot
// make a SecureString, so whichever function needs it first does.
func ForTable(config aws.Config, table string) seal.Source {
	name := nameFor(table)
	return func(ctx context.Context) (string, error) {
		client := ssm.NewFromConfig(config)
		key, err := read(ctx, client, name)
		if _, missing := errors.AsType[*types.ParameterNotFound](err); !missing {
			return key, err
		}
		// Without Overwrite only one maker succeeds, and all read what it stored.
		_, err = client.PutParameter(ctx, &ssm.PutParameterInput{
			Name: &name, Value: aws.String(ident.Secret()), Type: types.ParameterTypeSecureString,
		})
		key, readErr := read(ctx, client, name)
		if readErr != nil {
			return "", errors.Join(err, readErr)
		}
		return key, nil
	}
}

// Require refuses a table that has data but no key, for which ForTable would make one that opens nothing.
func Require(ctx context.Context, config aws.Config, table string) error {
	_, err := read(ctx, ssm.NewFromConfig(config), nameFor(table))
	if _, missing := errors.AsType[*types.ParameterNotFound](err); missing {
		return fmt.Errorf(
			"SSM has no %s. Copy the sealing key of the table's data there first. If it is lost, give up the stored secrets by putting a long random text there",
			nameFor(table),
		)
	}
	return err
}

func nameFor(table string) string { return "/agent-controller/" + table + "/seal-key" }

func read(ctx context.Context, client *ssm.Client, name string) (string, error) {
	out, err := client.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.Parameter.Value), nil
}

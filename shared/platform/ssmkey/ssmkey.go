// Package ssmkey keeps the sealing key in SSM Parameter Store.
package ssmkey

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/seal"
)

// ForTable returns the key that belongs to a table's data. CloudFormation cannot
// make a SecureString, so whichever function needs it first does.
func ForTable(config aws.Config, table string) seal.Source {
	name := "/agent-controller/" + table + "/seal-key"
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

func read(ctx context.Context, client *ssm.Client, name string) (string, error) {
	out, err := client.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.Parameter.Value), nil
}

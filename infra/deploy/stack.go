package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
)

const (
	// stackWait outlasts the making or deleting of a CloudFront distribution.
	stackWait = time.Hour
	stackPoll = 5 * time.Second
)

// stackState has no status when there is no stack.
type stackState struct {
	status  types.StackStatus
	outputs map[string]string
}

// busy leaves out REVIEW_IN_PROGRESS, which lasts until a change set is executed.
func (s stackState) busy() bool {
	return strings.HasSuffix(string(s.status), "_IN_PROGRESS") && s.status != types.StackStatusReviewInProgress
}

// neverCreated is true of a stack that holds no data, and can only be deleted. A failed update has other statuses.
func (s stackState) neverCreated() bool {
	return s.status == types.StackStatusRollbackComplete || s.status == types.StackStatusRollbackFailed
}

func (d deployment) describe(ctx context.Context) (stackState, error) {
	reply, err := cloudformation.NewFromConfig(d.aws).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &d.stack})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && strings.Contains(refusal.ErrorMessage(), "does not exist") {
		return stackState{}, nil
	}
	if err != nil {
		return stackState{}, fmt.Errorf("read the stack %s: %w", d.stack, err)
	}
	stack := reply.Stacks[0]
	state := stackState{status: stack.StackStatus, outputs: map[string]string{}}
	for _, output := range stack.Outputs {
		state.outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return state, nil
}

// awaitStack waits for CloudFormation, which goes on when a deployment is cut off.
func (d deployment) awaitStack(ctx context.Context, out io.Writer) (stackState, error) {
	deadline := d.clock.Now().Add(stackWait)
	var told types.StackStatus
	for {
		state, err := d.describe(ctx)
		if err != nil || !state.busy() {
			return state, err
		}
		if d.clock.Now().After(deadline) {
			return state, fmt.Errorf("the stack %s is still %s after %s", d.stack, state.status, stackWait)
		}
		if state.status != told {
			fmt.Fprintf(out, "Waiting for the stack, which is %s.\n", state.status)
			told = state.status
		}
		d.clock.Sleep(stackPoll)
	}
}

// readyStack leaves a stack that sam can update, or none.
func (d deployment) readyStack(ctx context.Context, out io.Writer) (stackState, error) {
	state, err := d.awaitStack(ctx, out)
	if err != nil || !state.neverCreated() {
		return state, err
	}
	fmt.Fprintf(out, "Deleting the stack %s, whose first creation failed. It holds no data.\n", d.stack)
	_, err = cloudformation.NewFromConfig(d.aws).DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &d.stack})
	if err != nil {
		return state, fmt.Errorf("delete the stack %s: %w", d.stack, err)
	}
	state, err = d.awaitStack(ctx, out)
	if err != nil {
		return state, err
	}
	if state.status != "" {
		return state, fmt.Errorf("the stack %s is %s. Its events in CloudFormation say what could not be deleted", d.stack, state.status)
	}
	return state, nil
}

func (d deployment) outputs(ctx context.Context) (map[string]string, error) {
	state, err := d.describe(ctx)
	if err != nil {
		return nil, err
	}
	if state.outputs["SiteBucketName"] == "" {
		return nil, fmt.Errorf("the stack %s has no output SiteBucketName, so this template has not been applied to it", d.stack)
	}
	return state.outputs, nil
}

// functions has each function's name in Lambda, by its logical id.
func (d deployment) functions(ctx context.Context) (map[string]string, error) {
	names := map[string]string{}
	pages := cloudformation.NewListStackResourcesPaginator(cloudformation.NewFromConfig(d.aws), &cloudformation.ListStackResourcesInput{StackName: &d.stack})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the stack's functions: %w", err)
		}
		for _, resource := range page.StackResourceSummaries {
			if aws.ToString(resource.ResourceType) == "AWS::Lambda::Function" {
				names[aws.ToString(resource.LogicalResourceId)] = aws.ToString(resource.PhysicalResourceId)
			}
		}
	}
	return names, nil
}

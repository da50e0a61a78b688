package connector

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"agentcontroller/connector/link"
)

// Enrol spends a connect code, and saves the state with its new credential. It can be cut off anywhere, and run again.
func Enrol(ctx context.Context, state *State, server, code, label string, options Options) error {
	var resumeKey string
	err := options.Folder.Update(ctx, func(saved *State) error {
		resumeKey = cmp.Or(saved.ResumeKey, rand.Text())
		saved.ResumeKey = resumeKey
		return nil
	})
	if err != nil {
		return err
	}
	client, environmentID, err := link.Enrol(ctx, server, code, resumeKey, label, options.hello(""))
	if refusal, ok := errors.AsType[*link.GatewayError](err); ok && refusal.Status < http.StatusInternalServerError {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w. Run the same command again: the code still works from here", err)
	}
	options.abandonJobs()
	state.Client = client
	state.EnvironmentID = environmentID
	state.Rotation = Rotation{}
	state.ResumeKey = ""
	return options.Folder.Save(*state)
}

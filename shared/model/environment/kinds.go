package environment

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
)

// How connectors and connect sessions are found.
var (
	Connectors = owned.Kind[Connector]{Prefix: "ctr", Noun: "connector", Key: ConnectorKey}
	Sessions   = owned.Kind[ConnectSession]{Prefix: "cxn", Noun: "connect session", Key: SessionKey}
)

// environmentKind finds environments. Unless asked, it finds none that is archived.
type environmentKind struct{ owned.Kind[Environment] }

// Records finds environments.
var Records = environmentKind{owned.Kind[Environment]{Prefix: "env", Noun: "environment", Key: Key}}

func (k environmentKind) Owned(ctx context.Context, from table.Reader, userID, id string) (Environment, error) {
	env, err := k.EvenArchived(ctx, from, userID, id)
	switch {
	case env.Purged:
		return env, fault.Missing(k.Noun)
	case env.Archived():
		return env, ErrArchived
	}
	return env, err
}

// EvenArchived is for what outlives an environment, such as its commands.
func (k environmentKind) EvenArchived(ctx context.Context, from table.Reader, userID, id string) (Environment, error) {
	return k.Kind.Owned(ctx, from, userID, id)
}

package core

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/seal"
	"agentcontroller/shared/wire"
)

// Creation is a request to make something, which its caller may send again.
type Creation struct {
	Route, ClientRequestID string
	// Fingerprint tells this request from another with the same id.
	Fingerprint string
	// Credential is the secret that came with the request.
	Credential string
}

type creationKey struct{}

// WithCreation makes a use case that commits with createOnce answer a repeat of the request with its first result.
func WithCreation(ctx context.Context, request Creation) context.Context {
	return context.WithValue(ctx, creationKey{}, request)
}

// creationReceipt holds a result, which may have a one-time secret. It is sealed with the caller's
// credential, of which we store only a hash, so not even the table and the gateway's keys together open it.
type creationReceipt struct {
	Name   command.Receipt `json:"name"`
	Sealed string          `json:"sealed"`
}

func (r creationReceipt) Key() table.Key    { return r.Name.Key() }
func (r creationReceipt) Expiry() time.Time { return r.Name.Expiry() }

var errOtherCreation = fault.New(fault.Conflict, "idempotency_conflict",
	"This clientRequestId has already made something, with other values or another credential. Use a new id.")

// CreateOnce is update for a change that makes something, and leaves it in result. The receipt joins the same
// commit, so that nothing exists without one. On a repeat, change does not run, and result is the first one.
func CreateOnce[T any](ctx context.Context, c *Core, by audit.Actor, result *T, change func(*table.Tx, wire.Time) error) error {
	request, repeatable := ctx.Value(creationKey{}).(Creation)
	if !repeatable {
		return c.Update(ctx, change)
	}
	name := command.NewReceipt(by, request.Route, request.ClientRequestID)
	sealer := seal.New(func(context.Context) (string, error) { return request.Credential, nil })
	return c.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		receipt, found, err := table.Find[creationReceipt](ctx, tx, name.Key())
		if err != nil {
			return err
		}
		if found && now.Before(receipt.Expiry()) {
			plain, err := sealer.Open(ctx, receipt.Sealed, request.Fingerprint)
			if errors.Is(err, seal.ErrUnreadable) {
				return errOtherCreation
			} else if err != nil {
				return err
			}
			var first T
			err = json.Unmarshal([]byte(plain), &first)
			*result = first
			return err
		}
		if err := change(tx, now); err != nil {
			return err
		}
		plain, err := wire.Encode(result)
		if err != nil {
			return err
		}
		sealed, err := sealer.Close(ctx, string(plain), request.Fingerprint)
		name.CreatedAt = now
		tx.Put(creationReceipt{Name: name, Sealed: sealed})
		return err
	})
}

// WithSecret is the result of a create whose secret is shown only this once.
type WithSecret[T any] struct {
	Made   T      `json:"made"`
	Secret string `json:"secret"`
}

// Insert stores records that have fresh random keys.
func (c *Core) Insert(ctx context.Context, records ...table.Record) error {
	return c.Update(ctx, PutNew(ctx, records...))
}

// PutNew is a change that stores records with fresh random keys.
func PutNew(ctx context.Context, records ...table.Record) func(*table.Tx, wire.Time) error {
	return func(tx *table.Tx, _ wire.Time) error {
		// The first record exists only if an earlier attempt landed after all.
		_, landed, err := table.Find[struct{}](ctx, tx, records[0].Key())
		if !landed {
			tx.Put(records...)
		}
		return err
	}
}

// Audit adds an entry to the audit log for an action that changes nothing else.
func (c *Core) Audit(ctx context.Context, by audit.Actor, action string) error {
	return c.Insert(ctx, audit.New(by, action, by.UserID, nil, c.Now()))
}

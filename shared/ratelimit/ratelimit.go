// Package ratelimit counts requests in fixed windows.
package ratelimit

import (
	"context"
	"strconv"
	"sync"
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/settings"
)

// Class is a kind of request with a limit of its own. The zero value has none.
type Class string

// The classes. Their values appear in 429 replies as the scope.
const (
	UserRead        Class = "user:read"
	UserWrite       Class = "user:write"
	DeviceRead      Class = "device:read"
	DeviceWrite     Class = "device:write"
	DeviceHeartbeat Class = "device:heartbeat"
	ConnectorWrite  Class = "connector:write"
	AgentRead       Class = "agent:read"
	AgentWrite      Class = "agent:write"
	FactoryWrite    Class = "factory:write"
	BillingWebhook  Class = "billing:webhook"
	Auth            Class = "auth"
	ConnectRedeem   Class = "t3:connect-redeem"
)

// Actor is who is counted. Each credential of a holder's has an allowance of its own.
type Actor struct{ Holder, Credential string }

// Usage is where a caller stands in the current window.
type Usage struct {
	// Limit is 0 when the class is not limited.
	Limit, Remaining int
	ResetAt          time.Time
	Exceeded         bool
}

// Limiter counts reads in memory, so that a poll writes nothing, and the rest in the table.
type Limiter struct {
	table  table.Table
	window time.Duration
	limits map[Class]uint

	mu         sync.Mutex
	readWindow time.Time
	reads      map[string]int64
}

// New takes its limits from settings.
func New(store table.Table, s settings.Settings) *Limiter {
	return &Limiter{table: store, window: s.RateWindow(), limits: map[Class]uint{
		UserRead: s.UserReadLimit, UserWrite: s.UserWriteLimit,
		DeviceRead: s.DeviceReadLimit, DeviceWrite: s.DeviceWriteLimit, DeviceHeartbeat: s.HeartbeatLimit,
		AgentRead: s.AgentReadLimit, AgentWrite: s.AgentWriteLimit,
		ConnectorWrite: s.ConnectorWriteLimit, FactoryWrite: s.FactoryWriteLimit, Auth: s.AuthLimit, ConnectRedeem: s.ConnectRedeemLimit,
		BillingWebhook: s.FactoryWriteLimit,
	}}
}

// Take counts one request by actor. With an error, the usage lets the request through.
func (l *Limiter) Take(ctx context.Context, class Class, actor Actor, now time.Time) (Usage, error) {
	return l.take(class, now, func(resetAt time.Time) (int64, error) { return l.count(ctx, class, actor, resetAt) })
}

// TakeHeartbeat writes nothing for the first of a window, which the device's own record stands for.
func (l *Limiter) TakeHeartbeat(ctx context.Context, deviceID string, previous, now time.Time) (Usage, error) {
	return l.take(DeviceHeartbeat, now, func(resetAt time.Time) (int64, error) {
		if previous.Before(resetAt.Add(-l.window)) {
			return 1, nil
		}
		later, err := l.count(ctx, DeviceHeartbeat, Actor{Holder: deviceID}, resetAt)
		return 1 + later, err
	})
}

func (l *Limiter) take(class Class, now time.Time, add func(resetAt time.Time) (int64, error)) (Usage, error) {
	limit := int(l.limits[class])
	resetAt := now.Truncate(l.window).Add(l.window)
	if limit == 0 {
		return Usage{}, nil
	}
	count, err := add(resetAt)
	if err != nil {
		return Usage{}, err
	}
	return Usage{Limit: limit, Remaining: max(limit-int(count), 0), ResetAt: resetAt, Exceeded: int(count) > limit}, nil
}

func (l *Limiter) count(ctx context.Context, class Class, actor Actor, resetAt time.Time) (int64, error) {
	if class == UserRead || class == DeviceRead || class == AgentRead {
		return l.countRead(string(class)+"#"+actor.Holder+"#"+actor.Credential, resetAt), nil
	}
	key := table.Key{Partition: Counters(class, actor.Holder).Partition, Sort: strconv.FormatInt(resetAt.UnixMilli(), 10) + actor.Credential}
	return l.table.Count(ctx, key, resetAt.Add(l.window))
}

// Counters selects a holder's stored counts, one for each window and credential.
func Counters(class Class, holder string) table.Query {
	return table.Query{Partition: "rate#" + string(class) + "#" + holder}
}

func (l *Limiter) countRead(name string, window time.Time) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !window.Equal(l.readWindow) {
		l.readWindow = window
		l.reads = map[string]int64{}
	}
	l.reads[name]++
	return l.reads[name]
}

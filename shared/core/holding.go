package core

import (
	"context"
	"slices"

	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/ratelimit"
)

// Holding is a range of an account's rows. Export and deletion follow these, so each partition must be in some feature's Holdings.
type Holding struct {
	table.Query
	// Kind names the rows in an export, which leaves out those without one: indexes, pending work and credentials.
	Kind string
	// Under lists the ranges that only a row of this one leads to.
	Under func(table.Item) ([]Holding, error)
	// Parting runs before a row is deleted, which waits until it has succeeded.
	Parting func(context.Context, table.Item) error
	// erase, if set, takes the place of deleting a row.
	Erase func(context.Context, *table.Tx, table.Key) error
	// Lasting rows hold only ids. They go last, so that what a late writer leaves under them is found.
	Lasting bool
}

// Holder is an account, or something of one that several features keep rows about.
type Holder struct {
	Kind   HolderKind
	UserID string
	// ID is empty for the account itself.
	ID string
}

// HolderKind says what a Holder is.
type HolderKind int

// The kinds of Holder.
const (
	OfAccount HolderKind = iota
	OfEnvironment
	OfDevice
)

// Holdings are one feature's rows about a Holder, in the order of their deletion.
type Holdings struct {
	// Credentials let someone in. They go within the request that deletes the account.
	Credentials []Holding
	// Work goes before what it works on, so that a deletion trips no worker.
	Work    []Holding
	Records []Holding
	// Last is for the holder's own partition, through which others are found.
	Last []Holding
}

// All lists them in order.
func (h Holdings) All() []Holding { return slices.Concat(h.Credentials, h.Work, h.Records, h.Last) }

// HoldingsOf gathers every feature's.
func (c *Core) HoldingsOf(of Holder) (all Holdings) {
	for _, module := range c.registry.modules {
		own := module.Holdings(of)
		all.Credentials = append(all.Credentials, own.Credentials...)
		all.Work = append(all.Work, own.Work...)
		all.Records = append(all.Records, own.Records...)
		all.Last = append(all.Last, own.Last...)
	}
	return all
}

// Beside is the whole partition of a key.
func Beside(kind string, key table.Key) Holding {
	return Within(kind, table.Query{Partition: key.Partition})
}

// Within is a range.
func Within(kind string, query table.Query) Holding {
	return Holding{Kind: kind, Query: table.Query{Partition: query.Partition, Prefix: query.Prefix}}
}

// Only is one row.
func Only(kind string, key table.Key) Holding {
	return Within(kind, table.Query{Partition: key.Partition, Prefix: key.Sort})
}

// Leading is h with what each of its rows leads to.
func Leading[T any](h Holding, under func(T) []Holding) Holding {
	h.Under = func(item table.Item) ([]Holding, error) {
		row, err := table.Decode[T](item)
		return under(row), err
	}
	return h
}

// Listed is an account's list of one kind of record, with what each of its ids leads to.
func Listed[T interface{ Owner() string }](k owned.Kind[T], userID string, under func(id string) []Holding) Holding {
	return Leading(Within("", table.Query{Partition: k.ListName(userID)}), func(entry owned.Entry) []Holding { return under(entry.ID) })
}

// EachListed is listed for records that lead to nothing more.
func EachListed[T interface{ Owner() string }](name string, k owned.Kind[T], userID string) Holding {
	return Listed(k, userID, func(id string) []Holding { return []Holding{Only(name, k.Key(id))} })
}

// RateCounters are those of one caller.
func RateCounters(actor string, classes ...ratelimit.Class) (counters []Holding) {
	for _, class := range classes {
		counters = append(counters, Within("", ratelimit.Counters(class, actor)))
	}
	return counters
}

// UsesOf is the rows that say what refers to something.
func UsesOf(id string) Holding { return Beside("", control.Use{Of: id}.Key()) }

// Package insight holds an account's counters, and the alerts and checks that follow from them.
package insight

import (
	"maps"
	"slices"
)

// Durations counts times by their milliseconds, rounded up to three digits so that it stays small.
type Durations map[int64]int

func (d *Durations) add(ms *int64) {
	if ms == nil {
		return
	}
	unit := int64(1)
	for *ms > 1000*unit {
		unit *= 10
	}
	if *d == nil {
		*d = Durations{}
	}
	(*d)[(*ms+unit-1)/unit*unit]++
}

// Latency sums durations up.
type Latency struct {
	Count    int      `json:"count"`
	MedianMs *int64   `json:"medianMs" doc:"By nearest rank. Above 1 s it is rounded up to three digits."`
	P95Ms    *int64   `json:"p95Ms"`
	Buckets  []Bucket `json:"buckets"`
}

// Bucket counts the durations above the bucket before it.
type Bucket struct {
	UpToMs *int64 `json:"upToMs" doc:"Null for the last."`
	Count  int    `json:"count"`
}

var bucketEnds = []int64{100, 250, 500, 1000, 2000, 5000, 10_000}

// Latency has null times when nothing was counted.
func (d Durations) Latency() Latency {
	out := Latency{Buckets: make([]Bucket, len(bucketEnds)+1)}
	for i, end := range bucketEnds {
		out.Buckets[i].UpToMs = &end
	}
	for ms, count := range d {
		i, _ := slices.BinarySearch(bucketEnds, ms)
		out.Buckets[i].Count += count
		out.Count += count
	}
	out.MedianMs = d.ranked((out.Count + 1) / 2)
	out.P95Ms = d.ranked((out.Count*95 + 99) / 100)
	return out
}

func (d Durations) ranked(rank int) *int64 {
	for _, ms := range slices.Sorted(maps.Keys(d)) {
		rank -= d[ms]
		if rank <= 0 {
			return &ms
		}
	}
	return nil
}

// Counts has no zero in it.
type Counts map[string]int

func (c *Counts) add(name string, change int) {
	if *c == nil {
		*c = Counts{}
	}
	(*c)[name] += change
	if (*c)[name] == 0 {
		delete(*c, name)
	}
}

// shown is an object even when it is empty.
func (c Counts) shown() Counts {
	if c == nil {
		return Counts{}
	}
	return c
}

func (c Counts) total() (sum int) {
	for _, count := range c {
		sum += count
	}
	return sum
}

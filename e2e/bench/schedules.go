package main

import (
	"context"
	"fmt"
	"time"

	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/platform/table"
)

const fewSchedules, manySchedules, dueSchedules = 1000, 100_000, 10

func (b *bench) measureSchedules() {
	fmt.Println()
	for _, total := range []int{fewSchedules, manySchedules} {
		m := b.openMetered(fmt.Sprint("schedules", total)) // with no workers, which would take the due ones away
		ctx := context.Background()
		now := m.gateway.Now()
		inParallel(total/table.MaxCommitWrites, func(account int) {
			must(0, table.Update(ctx, m.gateway.Table, func(tx *table.Tx) error {
				for i := range table.MaxCommitWrites {
					s := schedule.New(fmt.Sprint("user_", account), now)
					s.NextRunAt = now
					if i > 0 || account >= dueSchedules {
						s.NextRunAt = now.Plus(time.Duration(i+1) * time.Hour)
					}
					tx.Put(s)
				}
				return nil
			}))
		})
		m.reads.Store(0)
		const ticks = 101
		times := make([]time.Duration, ticks)
		for i := range times {
			began := time.Now()
			must(0, m.gateway.Health.Tick(ctx))
			times[i] = time.Since(began)
		}
		report(fmt.Sprintf("tick, %d schedules (%d items read)", total, m.reads.Load()/ticks), times, 0)
		m.stop()
	}
}

package rig

func (c Caller) Summary() (got Reply) {
	Until(c.T, "the counters are complete", func() bool {
		got = c.Get("/v1/observability/summary").Is(200)
		return got.Get("summary.complete").Bool()
	})
	return got
}

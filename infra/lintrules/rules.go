//go:build ruleguard

// Package gorules holds the project's own lint rules, which gocritic runs.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

func errorsInOr(m dsl.Matcher) {
	m.Match(`cmp.Or($*_)`).
		Where(m["$$"].Type.Is(`error`)).
		Report(`cmp.Or goes on calling after a failure: use if err != nil`)
}

// A test's set-up may name several things at once.
func severalThingsALine(m dsl.Matcher) {
	m.Match(`$_, $_, $*_ = $_, $_, $*_`, `$_, $_, $*_ := $_, $_, $*_`).
		Where(!m.File().Name.Matches(`_test\.go$`)).
		Report(`assign one thing a line`)
}

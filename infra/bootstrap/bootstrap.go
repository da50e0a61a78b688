// Package bootstrap says how a function's binary is built, for the deployment and for the tests that run it.
package bootstrap

// MaxBytes keeps a cold start short.
const MaxBytes = 20_000_000

// Environ is for go build, and for sam build, which has no other way to pass it flags.
// It leaves out debugging symbols, and the RPC server of Lambda's retired Go runtime.
func Environ() []string {
	return []string{"CGO_ENABLED=0", "GOFLAGS=-trimpath -tags=lambda.norpc -ldflags=-s"}
}

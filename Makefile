GO ?= go
PYTHON ?= python3

.PHONY: build run test test-aws bench generate lint

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/agentctl ./cmd/agentctl

run: build
	bin/agentctl up $(ARGS)

test:
	$(GO) test -race ./...

# The contract and end-to-end suites on the AWS side. Needs moto_server on PATH.
test-aws:
	TEST_PLATFORM=aws $(GO) test -count=1 -p 1 -timeout 14m ./shared/platform/... ./e2e

bench: build
	$(GO) run ./e2e/bench bin/agentctl

# Rewrites the OpenAPI document, two reference pages and the routes in template.yaml.
generate:
	$(GO) run ./infra/generate

# Needs golangci-lint on PATH, and cfn-lint for PYTHON.
lint:
	$(GO) vet ./...
	golangci-lint run ./...
	$(PYTHON) -c 'import sys; from cfnlint.runner import main; sys.exit(main())' template.yaml

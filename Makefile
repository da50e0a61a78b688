GO ?= go
PYTHON ?= python3
PREFIX ?= $(HOME)/.local
STACK ?= agent-controller
# As build compiles, so that they share their work.
GO_RUN = CGO_ENABLED=0 $(GO) run -trimpath

.PHONY: build install dist deploy local-aws console firmware run test test-go test-console install-agents test-agents test-aws test-lambda soak replay fuzz bench bench-agents bench-lambda generate lint

build: console
	CGO_ENABLED=0 $(GO) build -trimpath -tags console -o bin/agentctl ./cmd/agentctl

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/agentctl "$(DESTDIR)$(PREFIX)/bin/agentctl"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo 'Add $(PREFIX)/bin to your PATH.' ;; esac

# A release, in dist/. TARGETS='linux/amd64 darwin/arm64' builds only those.
# docs/install.md explains RELEASE_URL, MAINTAINER and NPM_NAME, which reach it through the environment.
DIST = rm -rf dist && $(GO_RUN) ./infra/dist $(if $(TARGETS),-targets '$(TARGETS)')
dist: console
	$(DIST)

# Needs the SAM CLI, and AWS credentials with a region. ARGS goes to sam deploy.
deploy:
	$(GO_RUN) ./infra/deploy -check -- $(ARGS)
	$(MAKE) build
	$(DIST) -archives-only
	$(GO_RUN) ./infra/deploy -stack '$(STACK)' -- $(ARGS)

# moto with a table, bucket and queues, and the env file of sam local. Needs moto_server on PATH.
local-aws:
	$(GO_RUN) ./infra/localaws $(if $(ADDR),-addr '$(ADDR)')

console: console/dist/index.html

console/node_modules/.package-lock.json: console/package-lock.json
	@command -v npm >/dev/null || { echo 'The console needs Node.js 20.19 or later, with npm. Without it, "go build ./cmd/agentctl" builds all the rest.' >&2; exit 1; }
	cd console && npm ci --no-audit --no-fund --loglevel=error

# Folders are listed too, so that deleting a file counts as a change.
CONSOLE_SOURCES := $(shell find console/src console/worker console/public ! -name schema.ts ! -path console/src/api) console/index.html console/vite.config.ts

console/dist/index.html: console/node_modules/.package-lock.json docs/openapi.json $(CONSOLE_SOURCES)
	cd console && npm run --silent build

# The controller as a program, bin/controller.
firmware:
	$(MAKE) -s -C firmware

run: build
	bin/agentctl up $(ARGS)

test: test-go test-console

# The controller's tests need Linux, and skip without its build. RACE=1 adds the race detector.
# The simulation never has it, since it shuffles goroutines and a seed would not replay.
PLAIN_TEST = CGO_ENABLED=0 $(GO) test -trimpath -vet=off
test-go:
	if [ "$$(uname)" = Linux ]; then $(MAKE) -s -C firmware checked; fi
ifeq ($(RACE),1)
	$(GO) test -race -vet=off -timeout 25m $$($(GO) list ./... | grep -v /e2e/simulation)
	$(PLAIN_TEST) -timeout 15m ./e2e/simulation
else
	$(PLAIN_TEST) -timeout 15m ./...
endif

# The console in Chromium, against the real binary.
test-console: build
	console/tests/ensure-browser
	cd console && npm test

# The host suite on real agents, from their makers' npm packages. AGENTS='claude codex gemini opencode' runs all four.
# It needs Linux with user namespaces, and fails without.
AGENTS ?= claude codex
PACKAGE_claude = @anthropic-ai/claude-code@2.1.358
PACKAGE_codex = @openai/codex@0.177.4
PACKAGE_gemini = @google/gemini-cli@0.72.0
PACKAGE_opencode = opencode-ai@1.19.5
AGENTS_DIR = $(CURDIR)/.cache/agents
install-agents:
	npm install --prefix "$(AGENTS_DIR)" --no-audit --no-fund --loglevel=error $(foreach agent,$(AGENTS),$(PACKAGE_$(agent)))

WITH_AGENTS = CI_TOOLS=1 AGENTS='$(AGENTS)' AGENTS_BIN="$(AGENTS_DIR)/node_modules/.bin"
test-agents: install-agents
	$(WITH_AGENTS) $(PLAIN_TEST) -count=1 -timeout 30m -run '$(RUN)' ./e2e/agents

bin/aws-lambda-rie:
	CGO_ENABLED=0 GOBIN="$(CURDIR)/bin" $(GO) install -trimpath github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d

# The template's tests, and the contract and end-to-end suites on the AWS side. Needs moto_server and cfn-lint on PATH. RUN picks tests of e2e and the features by name.
# It and lint compile as build does, so that the three share their work. Only lint runs go vet.
TEST_ON_AWS = PATH="$$PATH:$(CURDIR)/bin" CGO_ENABLED=0 TEST_PLATFORM=aws $(GO) test -trimpath -vet=off -count=1 -timeout 18m
test-aws: bin/aws-lambda-rie
	$(TEST_ON_AWS) ./shared/platform/... ./infra/stacktest ./infra/deploy
	$(TEST_ON_AWS) -run '$(RUN)' ./e2e ./e2e/agents ./shared/feature/...

# Every function's binary under Lambda's runtime emulator, where test-aws runs four.
test-lambda: bin/aws-lambda-rie
	BOOTSTRAPS=all $(TEST_ON_AWS) -run TestRealBootstraps ./e2e

# Each binary's size, and the time to its first reply.
bench-lambda: bin/aws-lambda-rie
	cd e2e && BOOTSTRAPS=all COLD_STARTS=9 $(TEST_ON_AWS) -run TestColdStarts

SEED ?= 1
SEEDS ?= 10000
# A history uses one core, so two processes take half each.
soak:
	half=$$(( ($(SEEDS) + 1) / 2 )); printf '%s\n' $(SEED) $$(( $(SEED) + half )) | \
		xargs -P 2 -I FIRST env $(PLAIN_TEST) -count=1 -timeout 0 -run TestHistories ./e2e/simulation -seed FIRST -seeds $$half

replay:
	$(PLAIN_TEST) -count=1 -v -run TestHistories ./e2e/simulation -seed $(SEED) -seeds 1 -story

# Go fuzzes one target at a time. An input that fails is written to its package's testdata.
FUZZTIME ?= 10m
fuzz:
	grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' connector e2e shared | while IFS=': ' read -r file _ target; do \
		$(PLAIN_TEST) -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "./$$(dirname $$file)" || exit 1; \
	done

# PARTS='peer growth' measures only those. HAPI is measured too, if HAPI_BENCH is a folder with its benchmark.
# The parts agents, kills and idle need root, and a benchmark with the real Claude Code in AGENTS_BENCH. SUBJECTS='bare ours' chooses whom they measure.
HAPI_BENCH ?= ../shared/bench/hapi
AGENTS_BENCH ?= ../shared/bench/agents
bench: build
	cd console && npx tsc -p bench
	HAPI_BENCH='$(HAPI_BENCH)' AGENTS_BENCH='$(AGENTS_BENCH)' $(GO_RUN) ./e2e/bench bin/agentctl $(PARTS)
ifndef PARTS
	console/tests/ensure-browser
	cd console && npm run --silent bench
	$(MAKE) bench-agents
endif

# Our memory for each live agent, and how soon its words and requests reach a client. RUN=Growth times only each feature at several sizes.
bench-agents: install-agents
	cd e2e/agents && MEASURE=1 $(WITH_AGENTS) $(PLAIN_TEST) -count=1 -timeout 30m -parallel 1 -run 'TestMeasure$(RUN)'

# Rewrites the OpenAPI document, the generated pages of docs/reference, and the routes and settings in template.yaml.
generate:
	$(GO_RUN) ./infra/generate
	$(PLAIN_TEST) -count=1 -run TestTheCLIReferenceIsCurrent ./cmd/agentctl -rewrite

# Needs golangci-lint, clang-tidy and clang-format on PATH, and cfn-lint for PYTHON.
# Each checkout has its own cache: a shared one replays findings with another checkout's paths, and looks there for their nolint lines.
lint: console
	CGO_ENABLED=0 GOFLAGS=-trimpath GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/golangci-lint" golangci-lint run ./...
	cd console && npm run --silent lint
	$(MAKE) -s -C firmware lint
	$(PYTHON) -c 'import sys; from cfnlint.runner import main; sys.exit(main())' template.yaml

MODULES := . tool

# Workers whose driver needs a C compiler.
CGO_WORKERS := litepace-worker-mattn litepace-worker-crawshaw
PURE_COMMANDS := $(filter-out $(CGO_WORKERS),$(notdir $(wildcard tool/cmd/*)))

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

SERVERS := seaweedfs=4.18 caddy=2.11.2

.PHONY: build bench test drill lint servers chromium sqlite3

build:
	CGO_ENABLED=0 go -C tool build -o ../bin/ $(addprefix ./cmd/,$(PURE_COMMANDS))
	@if [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC) >/dev/null; then \
		set -x; go -C tool build -o ../bin/ $(addprefix ./cmd/,$(CGO_WORKERS)); \
	else \
		rm -f $(addprefix bin/,$(CGO_WORKERS)); \
		echo "Skipping $(CGO_WORKERS): cgo is off or there is no C compiler."; \
	fi

bench: build
	bin/litepace bench server --quick

# The command's tests build and run real executables, which the race detector
# would not see into, and which the test cache does not know they depend on.
test: chromium sqlite3 servers
	go test -race ./...
	go -C tool test -race ./experiments/... ./integration/... ./internal/...
	go -C tool test -count=1 ./cmd/... ./drill

drill: servers sqlite3
	cd tool/drill && go test -timeout=1h -run='^TestDrill' -full

# The drills need a real S3 server and a real proxy.
servers:
	@[ "$$(cat .tools/servers/installed 2>/dev/null)" = "$(SERVERS)" ] || { \
		command -v micromamba >/dev/null || { echo "The tests need micromamba on the PATH, to install $(SERVERS)."; exit 1; }; \
		rm -rf .tools/servers && \
		micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/servers" --override-channels --channel conda-forge $(SERVERS) && \
		echo "$(SERVERS)" > .tools/servers/installed; }

# The HTML report is tested in a real browser, and database files against the real shell.
# Only root on Debian gets them installed.
chromium: ALSO := fonts-liberation
chromium sqlite3:
	@command -v $@ >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $@ $(ALSO); } || \
		{ echo "The tests need $@ on the PATH: install it with your package manager."; exit 1; }

lint: $(GOLANGCI_LINT)
	for module in $(MODULES); do \
		(cd $$module && go vet ./... && "$(GOLANGCI_LINT)" run ./...) || exit 1; \
	done

$(GOLANGCI_LINT):
	GOBIN="$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

MODULES := . tool test

# Workers whose driver needs a C compiler.
CGO_WORKERS := litepace-worker-litepace-native litepace-worker-mattn litepace-worker-crawshaw litepace-worker-c
PURE_COMMANDS := $(filter-out $(CGO_WORKERS),$(notdir $(wildcard tool/cmd/*)))

# What the C engine has only with build tags.
FEATURES := sqlite_fts5,sqlite_math_functions
# With litepace_c, tests that choose no engine get the C engine. ENGINE=c does that for the long tests.
ON_C := $(FEATURES),litepace_c
TAGS = $(if $(filter c,$(ENGINE)),$(ON_C),$(FEATURES))
LIBRARY := . ./counter ./events ./recorder ./stdlib ./tenants ./internal/checkpoint ./internal/readers ./internal/watch ./internal/writer

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

SERVERS := seaweedfs=4.18 caddy=2.11.2

PREFIX ?= /usr/local
# Not every shell expands the tilde of PREFIX=~/.local.
ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST ?= dist
ARCHIVE = litepace-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
PLATFORMS := $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)

.PHONY: build bench install uninstall dist check test sanitize e2e drill model suites torture fuzz cross baseline lint servers chromium sqlite3 zsh fish

build:
	CGO_ENABLED=0 go -C tool build -ldflags './cmd/litepace=-X main.version=$(VERSION)' -o ../bin/ $(addprefix ./cmd/,$(PURE_COMMANDS))
	@if [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC) >/dev/null; then \
		set -x; go -C tool build -tags $(FEATURES) -o ../bin/ $(addprefix ./cmd/,$(CGO_WORKERS)); \
	else \
		rm -f $(addprefix bin/,$(CGO_WORKERS)); \
		echo "Skipping $(CGO_WORKERS): cgo is off or there is no C compiler."; \
	fi

# Without a C compiler there is no mattn, so cgo-free peers stand in.
bench: build
	@[ -e bin/litepace-worker-mattn ] || peers=,ncruces-direct,zombiezen; set -x; \
	bin/litepace bench server everyday --quick --duration 250ms --target litepace,litepace-native,recipe,mattn,mattn-cached$$peers \
		--case lookup,random-key,scan,one-writer,many-writers,many-writers-full,batch,mixed,mix
	@echo; bin/litepace report litepace-results --format summary

# The command finds its workers beside itself, so they stay together, off the PATH.
install: build uninstall
	install -d "$(ROOT)/bin" "$(ROOT)/libexec/litepace"
	install bin/litepace bin/litepace-worker-* "$(ROOT)/libexec/litepace"
	ln -s ../libexec/litepace/litepace "$(ROOT)/bin/litepace"

uninstall:
	rm -rf "$(ROOT)/bin/litepace" "$(ROOT)/libexec/litepace"

dist: STAGE = $(DIST)/$(ARCHIVE)
dist:
	rm -rf "$(STAGE)"
	$(MAKE) install DESTDIR= PREFIX="$(STAGE)"
	cp -R LICENSE $(wildcard README.md) docs "$(STAGE)"
	go -C tool list -deps -f '{{with .Module}}{{.Path}} {{.Dir}}{{end}}' ./cmd/... | sort -u | while read -r module dir; do \
		find "$$dir" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
			-exec printf '\n==> %s <==\n\n' "$$module" \; -exec cat {} \; ; \
	done > "$(STAGE)/THIRD-PARTY-LICENSES"
	tar -czf "$(STAGE).tar.gz" -C "$(DIST)" "$(ARCHIVE)"
	rm -rf "$(STAGE)"

# The unit tests.
check:
	go test ./...
	go -C tool test ./experiments/... ./internal/...

# Everything that needs only Go, make and a C compiler. The command's tests build and run real executables,
# which the race detector would not see into, and which the test cache does not know they depend on.
test:
	go test -race -tags $(FEATURES) ./...
	go test -race -tags $(ON_C) $(LIBRARY)
	go test ./internal/engine/c
	go -C tool test -race -tags $(FEATURES) ./experiments/... ./internal/...
	go -C tool test -count=1 ./cmd/...
	go -C test test -race -tags $(FEATURES) ./...
	go -C test test -race -tags $(ON_C) ./...
	go -C test test -tags $(FEATURES) -run InConstantMemory ./torture
	go -C test test -tags $(ON_C) -run InConstantMemory ./torture
	@if [ "$$(go env GOOS)" = linux ]; then $(MAKE) --no-print-directory sanitize; else echo "Skipping make sanitize: Go has -asan only on Linux."; fi

# A goroutine that exits through C frames leaves their red zones on the stack, which later calls would be blamed for.
# And with -asan, Go allocates more.
sanitize:
	GOEXPERIMENT=cgocheck2 go test -asan -skip 'EndsItsGoroutine|AllocatesLittle' -tags $(ON_C) $(LIBRARY) ./internal/engine/c

# The tests that need outside programs are those in files with the build tag e2e.
e2e_tests = ^($(shell grep -rlE '^//go:build e2e' $(1) | xargs grep -ho '^func Test[A-Za-z0-9_]*' | cut -c6- | paste -sd'|' -))$$
# These drills are about the supervisor and the store, so a second engine would show nothing new.
ONE_ENGINE := $(addprefix test/drill/,$(addsuffix _test.go,mistakes proof quirks released))
ON_BOTH = test/integration $(filter-out $(ONE_ENGINE),$(wildcard test/drill/*.go))
e2e: chromium sqlite3 zsh fish servers
	go test -count=1 -tags e2e -run '$(call e2e_tests,examples)' ./examples/...
	go -C tool test -count=1 -tags e2e -run '$(call e2e_tests,tool)' ./...
	go -C test test -count=1 -tags e2e,$(FEATURES) -parallel=6 -timeout=20m -run '$(call e2e_tests,test)' ./drill ./integration ./shipping
	go -C test test -count=1 -tags e2e,$(ON_C) -parallel=6 -timeout=20m -run '$(call e2e_tests,$(ON_BOTH))' ./drill ./integration

drill: servers sqlite3
	cd test/drill && go test -tags e2e,$(TAGS) -timeout=3h -run='^TestDrill' -full

model:
	go -C test test -tags $(TAGS) -timeout=1h -v ./model -long

# Other projects' tests, on mattn and on package stdlib. SUITES chooses among them.
suites:
	go -C test run ./suites $(SUITES)

torture: fuzz model
	cd test/torture && go test -tags $(TAGS) -timeout=4h -v -long

FUZZTIME ?= 1m
fuzz:
	for module in $(MODULES); do \
		(cd $$module && git grep -o '^func Fuzz[A-Za-z]*' -- . ':!tool' ':!test' | while IFS=': ' read -r file _ name; do \
			go test "./$$(dirname $$file)" -run='^$$' -fuzz="^$$name$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=10x || exit 1; \
		done) || exit 1; \
	done

# The drills need a real S3 server and a real proxy.
servers:
	@[ "$$(cat .tools/servers/installed 2>/dev/null)" = "$(SERVERS)" ] || { \
		command -v micromamba >/dev/null || { echo "The tests need micromamba on the PATH, to install $(SERVERS)."; exit 1; }; \
		rm -rf .tools/servers && \
		micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/servers" --override-channels --channel conda-forge $(SERVERS) && \
		echo "$(SERVERS)" > .tools/servers/installed; }

# Optimizing the driver would take most of the time, and finds no fault.
cross:
	for platform in $(PLATFORMS); do \
		echo $$platform; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -gcflags 'all=-N -l -dwarf=false' \
			$$(go list ./... | grep -v /examples/) || exit 1; \
	done

# Records today's API, commands and flags as released. See docs/compatibility.md.
baseline:
	go -C test test -count=1 -tags e2e ./shipping -run '^TestReleased' -update
	go -C tool test -count=1 ./cmd/litepace -run '^TestReleased' -update

# The HTML report and the example's page are tested in a real browser, database files against the real shell, and
# completion in real shells. Only root on Debian gets them installed.
chromium: ALSO := fonts-liberation
chromium sqlite3 zsh fish:
	@command -v $@ >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $@ $(ALSO); } || \
		{ echo "The tests need $@ on the PATH: install it with your package manager."; exit 1; }

lint: $(GOLANGCI_LINT)
	for module in $(MODULES); do \
		(cd $$module && go vet ./... && "$(GOLANGCI_LINT)" run ./...) || exit 1; \
	done

$(GOLANGCI_LINT):
	GOBIN="$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

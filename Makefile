# `make help` lists the targets; docs/development.md explains them.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/tailrace-logs/tailrace/internal/cli.Version=$(VERSION)
BIN ?= bin
PREFIX ?= /usr/local
ARCHS ?= amd64 arm64
PACKAGES := ./... ./tests/...
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

# Every target compiles in the same way, so that each package is compiled once.
export CGO_ENABLED ?= 0
export GOFLAGS += -trimpath

# The local servers: Kafka listens on PORTS+92, and the engines on PORTS+200 to PORTS+203.
# ENGINE is elasticsearch (8), opensearch (3), elasticsearch9, or opensearch2 with its security plugin.
export PORTS ?= 9000
export ENGINE ?= elasticsearch
export BROKERS ?= 1

.DEFAULT_GOAL := build
.PHONY: build install dist demo test test-real test-packages lint bench chaos up down schemas generate clean help

build: ## Build bin/edge-agent and bin/indexer, static
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o '$(BIN)/' ./edge-agent ./indexer

install: build ## Put both programs in PREFIX/bin; PREFIX is /usr/local unless you set it
	install -d "$(DESTDIR)$(PREFIX:~/%=$(HOME)/%)/bin"
	install -m 755 '$(BIN)/edge-agent' '$(BIN)/indexer' "$(DESTDIR)$(PREFIX:~/%=$(HOME)/%)/bin"

dist: ## Build archives, .deb and .rpm files and their checksums in dist/; ARCHS=amd64 for one architecture
	@deploy/packages/dist.sh '$(VERSION)' $(ARCHS)

demo: ## Run the whole pipeline with only Go; LOGS='/var/log/*.log' ships your files, ES=URL writes to a cluster
	@go run ./tests/cmd/demo

# The end-to-end tests build the programs themselves, which the test cache cannot see.
test: ## Run the unit tests, and the real binaries against in-process servers
	go test -count=1 $(ARGS) $(PACKAGES)

test-real: up ## Run the end-to-end tests on real servers; ENGINE= for another engine
	go test -tags real -count=1 -timeout 25m $(ARGS) ./tests/e2e/...

test-packages: ## Build this machine's packages, install them in a root of their own and run them; needs root or sudo
	$(MAKE) dist ARCHS=$(shell go env GOHOSTARCH)
	go test -count=1 -tags packages $(ARGS) ./tests/packages

lint: ## Run golangci-lint and go vet, check both go.mod files, and compile the agent for macOS and Windows
	go mod tidy -diff
	go -C tests mod tidy -diff
	go vet $(PACKAGES)
	go run $(GOLANGCI_LINT) run $(PACKAGES)
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./edge-agent
	GOOS=windows GOARCH=amd64 go build -o /dev/null ./edge-agent

bench: ## Measure CPU, memory and delay; ARGS='--list', or for example ARGS='agent --mb 64'
	@go run ./tests/cmd/bench $(ARGS)

chaos: ## Count lost, doubled and split events under faults, on real servers of its own; ARGS=--short for five minutes
	@go run ./tests/cmd/chaos $(ARGS)

up: ## Fetch and start a real Kafka and Elasticsearch on loopback; BROKERS=3 for a cluster, ENGINE= for another engine
	@go run ./tests/cmd/servers up

down: ## Stop those servers and delete their data
	@go run ./tests/cmd/servers down

schemas: ## Regenerate the configs' JSON Schemas
	go run ./edge-agent schema >deploy/schemas/agent.schema.json
	go run ./indexer schema >deploy/schemas/indexer.schema.json

generate: schemas ## Regenerate those, and the Go code under proto/
	cd proto && go run github.com/bufbuild/buf/cmd/buf@v1.76.0 generate

clean: ## Delete what the build made
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

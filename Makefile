# build and test need only Go. lint also needs golangci-lint v2 and npm. cluster and test-cluster
# need Java 17, Maven, Redis and PostgreSQL, and test-cluster also the rest of
# the servers and clients that .ci/run installs, but no Docker engine.
GOLANGCI_LINT ?= golangci-lint
TYPESCRIPT_VERSION = 5.9.3
TYPESCRIPT = .tools/typescript-$(TYPESCRIPT_VERSION)

CLUSTER_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build cluster' ./deploy ./e2e ./internal ./pkg ./services ./bench)))

.PHONY: build test test-cluster lint bench cluster kafka typescript

build:
	go build -o bin/weir ./cmd/weir

# Some tests build weir. With the libraries built first, they do not each do that too.
test:
	go build ./...
	go test -timeout 30m ./...

# One package at a time, since each starts servers of its own.
test-cluster: kafka
	go build ./...
	go test -tags cluster -timeout 30m -p 1 -parallel 4 $(CLUSTER_PACKAGES)

lint: $(TYPESCRIPT)
	$(TYPESCRIPT)/node_modules/.bin/tsc --project services/control/console
	@unformatted=$$(gofmt -l $$(go list -tags cluster -f '{{.Dir}}' ./...)); \
	test -z "$$unformatted" || { echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; }
	go vet -tags cluster ./...
	$(GOLANGCI_LINT) run --build-tags cluster

# JOB is rate-calls, trace, rerate, realtime, aggregates or ecs.
JOB ?= rate-calls

bench: build kafka
	go run ./bench -job $(JOB)

# For example: make cluster SCALE="processor=3 collector=2"
cluster: build kafka
	go build -o bin/cluster ./deploy/cluster
	bin/cluster $(SCALE)

kafka: .tools/kafka

# The folder gets its name last, so a download that breaks off is not taken for done.
.tools/kafka: deploy/local/pom.xml
	rm -rf $@ $@.part
	mvn -q -B -f $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/$@.part"
	mv $@.part $@

# It only checks the console's types. Nothing is built with it.
typescript: $(TYPESCRIPT)

$(TYPESCRIPT):
	rm -rf $@.part
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $@.part typescript@$(TYPESCRIPT_VERSION)
	mv $@.part $@

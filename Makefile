# build, test and test-long need only Go. lint also needs golangci-lint v2 and npm. cluster and test-cluster
# need Java 17, Maven, Redis and PostgreSQL, and test-cluster also the rest of
# the servers and clients that .ci/run installs, but no Docker engine.
GOLANGCI_LINT ?= golangci-lint
# lint runs it from each module's folder.
LINTER = $(if $(findstring /,$(GOLANGCI_LINT)),$(abspath $(GOLANGCI_LINT)),$(GOLANGCI_LINT))
TYPESCRIPT_VERSION = 5.9.3
TYPESCRIPT = .tools/typescript-$(TYPESCRIPT_VERSION)

# e2e is a module of its own. These list a module's packages that have tests with the cluster tag, or long tests.
packages_with = $(sort $(dir $(shell cd $(2) && grep -rl --include='*_test.go' '$(1)' $(3))))
cluster_packages = $(call packages_with,^//go:build cluster,$(1),$(2))
long_packages = $(call packages_with,^func $(LONG),.,./deploy ./internal ./pkg ./services ./bench)

# A test whose name starts with this is left to test-long, as are the packages below e2e.
LONG = TestLong_
below_e2e = $(shell go list -C e2e ./... | grep /e2e/)

.PHONY: build release test test-packages test-e2e test-long test-cluster lint bench cluster kafka typescript

build:
	go build -o bin/weir ./cmd/weir

# For example: make release VERSION=v1.0.0 TARGETS=linux/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

release:
	rm -rf dist
	set -e; for target in $(TARGETS); do \
		os=$${target%/*} arch=$${target#*/}; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -o dist/weir \
			-ldflags '-s -w -X github.com/weir/weir/internal/cli.releaseVersion=$(VERSION)' ./cmd/weir; \
		tar -czf dist/weir_$(VERSION)_$${os}_$$arch.tar.gz -C dist weir; \
		rm dist/weir; \
	done
	cd dist && $(SHA256SUM) *.tar.gz >SHA256SUMS

# lint runs go vet, so the tests do not. TESTFLAGS adds flags of go test.
GOTEST_FLAGS = -vet=off -timeout 30m $(TESTFLAGS)

# go test cannot see a change outside a test's module, so no result of e2e is taken from its cache.
# Many of its tests wait for a lease or a schedule, so more of them run at once than there are cores.
E2E_FLAGS = -count=1 -parallel 6

# As in a release, there is no cgo, so programs link and start sooner. For -race, set CGO_ENABLED=1.
test-packages test-e2e test-long: export CGO_ENABLED ?= 0

# Each half has waits that the other fills.
test:
	@$(MAKE) --no-print-directory -j 2 test-packages test-e2e

# Go's default for garbage would take a sixth of the time. The services come first, since their tests wait.
test-packages:
	GOGC=400 go test $(GOTEST_FLAGS) -skip '^$(LONG)' -p 3 ./services/... ./...

test-e2e:
	go test -C e2e $(GOTEST_FLAGS) -skip '^$(LONG)' $(E2E_FLAGS) .

test-long:
	go test $(GOTEST_FLAGS) -run '^$(LONG)' $(long_packages)
	go test -C e2e $(GOTEST_FLAGS) -run '^$(LONG)' $(E2E_FLAGS) .
	go test -C e2e $(GOTEST_FLAGS) $(E2E_FLAGS) $(below_e2e)

# Each package starts servers of its own. Those of the drivers mostly wait for them, so several run at once.
# A cluster polls while it waits for a core, so more than four of them at once only add work.
test-cluster: kafka
	go test $(GOTEST_FLAGS) -tags cluster -p 3 -parallel 4 $(call cluster_packages,.,./deploy ./internal ./pkg ./services ./bench)
	go test -C e2e $(GOTEST_FLAGS) -count=1 -parallel 4 -tags cluster -p 1 $(call cluster_packages,e2e,.)

lint: $(TYPESCRIPT)
	$(TYPESCRIPT)/node_modules/.bin/tsc --project services/control/console
	@unformatted=$$(gofmt -l e2e $$(go list -tags cluster -f '{{.Dir}}' ./...)); \
	test -z "$$unformatted" || { echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; }
	GOARCH=arm64 go build ./internal/format/delimited
	set -e; for module in . e2e; do \
		go mod tidy -C $$module -diff; \
		go vet -C $$module -tags cluster ./...; \
		(cd $$module && $(LINTER) run --build-tags cluster); \
	done

# docs/reference/performance.md says what each JOB measures.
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

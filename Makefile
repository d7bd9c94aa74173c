# build and test need only Go. lint also needs golangci-lint v2, which .ci/run installs.
GOLANGCI_LINT ?= golangci-lint

.PHONY: build test lint bench kafka

build:
	go build -o bin/weir ./cmd/weir

test:
	go test ./...

lint:
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...)); \
	test -z "$$unformatted" || { echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; }
	go vet ./...
	$(GOLANGCI_LINT) run

bench: build
	go run ./bench

kafka: .tools/kafka

# The folder gets its name last, so a download that breaks off is not taken for done.
.tools/kafka: deploy/local/pom.xml
	rm -rf $@ $@.part
	mvn -q -B -f $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/$@.part"
	mv $@.part $@

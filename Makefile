VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null || echo 0.1.0)
COMMIT  ?= $(shell git describe --always --dirty --exclude '*' 2>/dev/null || echo unknown)
STAMP   := -X gputrack/internal/cli.version=$(VERSION) -X gputrack/internal/cli.commit=$(COMMIT)
# go-nvml leaves NVML's symbols to lazy binding; with -z now the tracker dies before main.
LAZY    := -extldflags=-Wl,-z,lazy
STATICCHECK := honnef.co/go/tools/cmd/staticcheck@v0.8.2

# go-nvml's header marks calls as deprecated that old drivers still need.
export CGO_CFLAGS := -O2 -g -Wno-deprecated-declarations $(CGO_CFLAGS)

.PHONY: build tracker reader test lint clean

build: tracker reader

tracker:
	CGO_ENABLED=1 go build -trimpath -ldflags '$(STAMP) $(LAZY)' -o bin/tracker ./cmd/tracker

reader:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(STAMP)' -o bin/reader ./cmd/reader

test:
	go test -race -ldflags '$(LAZY)' ./...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "needs gofmt: $$unformatted"; exit 1; }
	go vet ./...
	go run $(STATICCHECK) ./...

clean:
	rm -rf bin build dist

-include mk/tracker.mk

VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null || echo 0.1.0)
COMMIT  ?= $(shell git describe --always --dirty --exclude '*' 2>/dev/null || echo unknown)
STAMP   := -X gputrack/internal/cli.version=$(VERSION) -X gputrack/internal/cli.commit=$(COMMIT)
# go-nvml leaves NVML's symbols to lazy binding; with -z now the tracker dies before main.
LAZY    := -extldflags=-Wl,-z,lazy
STATICCHECK := honnef.co/go/tools/cmd/staticcheck@v0.8.2
# The tracker's tests mostly wait for their processes, so many run at once.
TEST := go test -ldflags '$(LAZY)' -parallel 10
# These get the race detector, which makes a test ten times as slow.
CONCURRENT := ./cmd/tracker ./internal/tracker/... ./internal/csvlog ./internal/reader/timeline ./internal/reader/observe

# go-nvml's header marks calls as deprecated that old drivers still need.
export CGO_CFLAGS := -O2 -g -Wno-deprecated-declarations $(CGO_CFLAGS)

.PHONY: build tracker reader demo examples test test-print lint fuzz bench bench-reader clean

build: tracker reader

tracker:
	CGO_ENABLED=1 go build -trimpath -ldflags '$(STAMP) $(LAZY)' -o bin/tracker ./cmd/tracker

reader:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(STAMP)' -o bin/reader ./cmd/reader

demo: build
	rm -rf build/demo
	bin/tracker --simulate -d 36h -o build/demo/run.csv
	bin/reader build/demo/run.csv --plot overview,work,mem,pow --report build/demo/run.html
	bin/reader build/demo/run.csv --by phase --no-plots

# Each entry is a label, its GPUs, and the made-up minutes of its repeats.
STUDY = "2M-atoms 0 121 118 123" "2M-atoms 0-1 66 68 65" "2M-atoms 0-3 41 39 40" "2M-atoms 0-4,6-8 31 28 30" \
	"8M-atoms 0 478 484 471" "8M-atoms 0-1 247 243 251" "8M-atoms 0-3 131 127 133" "8M-atoms 0-4,6-8 74 77 72"

examples: build
	rm -f examples/sample.*
	TZ=UTC bin/tracker --simulate -d 6h -i 5m -g 0,5,11,15 -o examples/sample.csv
	cd examples && ../bin/reader sample.csv --plot overview,mem,pow --report sample.html >sample.txt
	rm -rf examples/study examples/study.*
	job=2000; for runs in $(STUDY); do set -- $$runs; label=$$1; gpus=$$2; shift 2; for minutes; do job=$$((job + 1)); \
		TZ=UTC SLURM_JOB_ID=$$job SLURMD_NODENAME=simulated-$$job bin/tracker --simulate -q --label $$label -g $$gpus \
			-d $${minutes}m -i 12h -o examples/study/$$job.csv || exit; done; done
	cd examples && ../bin/reader --repeats study >study.txt && mv study/report.scaling.png study.scaling.png

# The tests that only compute use the time in which those with a live tracker wait.
# They run at a lower priority, since a live tracker must keep its pace.
.PHONY: test-live test-computing
test:
	$(MAKE) --no-print-directory -j2 test-live test-computing

test-live:
	$(TEST) -race $(CONCURRENT)
	$(TEST) ./test

test-computing:
	nice $(TEST) $(filter-out $(shell go list $(CONCURRENT) ./test),$(shell go list ./...))
	nice $(TEST) -race ./cmd/reader -run TestScripts

# Needs Debian's chromium, poppler-utils and texlive-latex-recommended, or their like.
test-print:
	GPUTRACK_PRINT=1 go test -count=1 ./internal/plot ./internal/reader/report/html -run Prints

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "needs gofmt: $$unformatted"; exit 1; }
	go vet ./...
	go run $(STATICCHECK) ./...

fuzz:
	go test ./internal/reader/foreign -run '^$$' -fuzz FuzzRead -fuzztime 5m -fuzzminimizetime 20x

# One after the other, even under -j: they time themselves.
bench:
	$(MAKE) bench-reader
	$(MAKE) bench-tracker
	$(MAKE) bench-plugins

# Uses duckdb where it is installed. BENCH_FLAGS='--older PATH' compares with another build.
bench-reader: build
	go run ./bench/reader $(BENCH_FLAGS)

clean:
	rm -rf bin lib build dist

-include mk/tracker.mk mk/plugin.mk mk/dist.mk

// Command reader-bench times the reader beside its peers on made-up logs, and
// prints the ratios against their targets.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"text/tabwriter"

	"github.com/spf13/pflag"
)

func main() {
	log.SetFlags(0)
	b := bench{out: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	pflag.StringVar(&b.reader, "reader", "bin/reader", "the built reader")
	pflag.StringVar(&b.tracker, "tracker", "bin/tracker", "the built tracker, which simulates one of the logs")
	pflag.StringVar(&b.dir, "dir", "build/bench", "where the logs are kept between runs; they take 20 GB")
	pflag.IntVar(&b.rows, "rows", 10_000_000, "rows in the large logs")
	pflag.IntVar(&b.runs, "runs", 5, "runs of each command, of which the fastest counts")
	pflag.Parse()
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Simulated logs, %d cores, the fastest of %d runs of each whole command, taken in turns.\n\n", runtime.NumCPU(), b.runs)
	fmt.Fprintln(b.out, "work\tcommand\tseconds\tMiB\tratio\ttarget")
	b.largeLog(python.name, python, b.nodeLog(python, b.rows))
	single := b.largeLog("format 1, a poll a row", format1, b.nodeLog(format1, b.rows))
	b.largeLog("format 1, five polls a row", format1, b.trackerLog())
	b.tenfold()
	b.shortLog()
	b.manyFiles(single)
	b.year()
	b.out.Flush()
}

type bench struct {
	reader, tracker, dir string
	rows, runs           int
	out                  *tabwriter.Writer
}

func (b *bench) readerCommand(args ...string) command {
	return command{"reader", append([]string{b.reader, "-q", "-o", filepath.Join(b.dir, "plots")}, args...)}
}

func (b *bench) line(work string, t timing, ratio, target string) {
	fmt.Fprintf(b.out, "%s\t%s\t%.2f\t%.0f\t%s\t%s\n", work, t.name, t.seconds, t.mib, ratio, target)
}

// against prints how much faster the reader is than a peer that may be missing.
func (b *bench) against(work string, reader, peer timing, speed, mib float64) {
	if peer.seconds == 0 {
		b.line(work, reader, "no "+peer.name, "not judged")
		return
	}
	ratio, target := peer.seconds/reader.seconds, fmt.Sprintf("%g×", speed)
	if mib > 0 {
		target += fmt.Sprintf(", %g MiB", mib)
	}
	b.line(work, reader, fmt.Sprintf("%.1f× the speed of %s", ratio, peer.name), verdict(target, ratio >= speed && (mib == 0 || reader.mib <= mib)))
}

func (b *bench) peerLine(work string, peer timing) {
	if peer.seconds == 0 {
		fmt.Fprintf(b.out, "%s\t%s\t\t\tnot installed\t\n", work, peer.name)
	} else {
		b.line(work, peer, "", "")
	}
}

func verdict(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return target + ": MISSED"
}

// largeLog returns the reader's time without plots.
func (b *bench) largeLog(work string, format logFormat, path string) timing {
	t := b.measure(duckDB(format, path), polars(format, path), b.readerCommand(path, "--no-plots"), b.readerCommand(path))
	b.peerLine(work, t[0])
	b.peerLine(work, t[1])
	floor := map[string]float64{python.file: 3, format1.file: 4}[format.file]
	b.against(work+", --no-plots", t[2], t[0], floor, 64)
	b.against(work+", both PNGs", t[3], t[0], floor, 64)
	return t[2]
}

func (b *bench) tenfold() {
	t := b.measure(b.readerCommand(b.nodeLog(python, b.rows), "--no-plots"), b.readerCommand(b.nodeLog(python, 10*b.rows), "--no-plots"))
	time, memory := t[1].seconds/t[0].seconds, t[1].mib/t[0].mib
	b.line("ten times the rows", t[1], fmt.Sprintf("%.1f× the time, %.2f× the memory", time, memory), verdict("11×, the same memory", time <= 11 && memory <= 1.1))
}

func (b *bench) shortLog() {
	for _, jagged := range []bool{false, true} {
		work, path := b.dayAndAHalf(jagged)
		t := b.measure(matplotlib(path, filepath.Join(b.dir, "peer")), b.readerCommand(path))
		b.peerLine(work, t[0])
		b.against(work, t[1], t[0], 5, 0)
	}
}

func (b *bench) manyFiles(single timing) {
	directory, rows := b.fleetLogs()
	c := b.readerCommand(directory)
	c.args = append([]string{"sh", "-c", `ulimit -n 128 && exec "$@"`, "sh"}, c.args...)
	t := b.measure(c)[0]
	share := (float64(rows) / t.seconds) / (float64(b.rows) / single.seconds)
	b.line("256 files, both PNGs", t, fmt.Sprintf("%.2f× the single file's rows a second", share), verdict("0.5×, 256 MiB", share >= 0.5 && t.mib <= 256))
}

func (b *bench) year() {
	jobs := max(10, b.rows/1000)
	directory, paths := b.yearOfJobs(jobs)
	tenth, _ := b.yearOfJobs(jobs / 10)
	t := b.measure(command{"wc -l", append([]string{"wc", "-l"}, paths...)},
		b.readerCommand(directory, "--by", "job"), b.readerCommand(directory, "--by", "month"), b.readerCommand(tenth, "--by", "job"))
	work := fmt.Sprint(jobs, " logs of two hours")
	b.peerLine(work, t[0])
	for i, by := range []string{"job", "month"} {
		times := t[i+1].seconds / t[0].seconds
		b.line(work+", --by "+by, t[i+1], fmt.Sprintf("%.1f× the time of wc -l", times), verdict("8×, 150 MiB", times <= 8 && t[i+1].mib <= 150))
	}
	times := t[1].seconds / t[3].seconds
	b.line("a tenth of the logs", t[3], fmt.Sprintf("all take %.1f× the time", times), verdict("11×", times <= 11))
}

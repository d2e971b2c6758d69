// Package foreign reads the logs that are not exactly as the tracker writes
// them: those of nvidia-smi, and any log after a spreadsheet, a crash or a
// second writer. All of the reader's guessing about such text is here.
//
// A [Reader] stands behind package csvlog, which does the reading. It helps at
// three points:
//
//   - Before the rows, it finds the header (start.go, header.go, formats.go,
//     ownwords.go), learns what a row is about (subjects.go) and how cells are spelled
//     (package spelling), or says why the text is no log (reader.go). Package box
//     turns the tables of plain nvidia-smi into rows first.
//   - It reads each line that csvlog cannot (lines.go, cells.go).
//   - After the parser, it settles a row's time and GPU (rounds.go, names.go), and
//     refuses a log in which several GPUs would pass for one (mixed.go).
package foreign

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/box"
	"gputrack/internal/reader/foreign/spelling"
)

// Options says what to read, and settles what a log leaves open.
type Options struct {
	csvlog.Options

	// Processes reads a log that has both whole GPUs and a list of processes by its processes.
	Processes bool

	Columns      []string // nvidia-smi's names, for a log without a header that is understood
	GPUsPerRound int      // for a log that does not name its GPUs
	Decimal      byte     // '.' or ','; 0 leaves it to the log
	DateOrder    spelling.DateOrder
}

// Reader reads logs of any known kind, one after another.
type Reader struct {
	Options
	Cores int  // how many to parse on; 0 is all
	Peek  bool // read only the first few rows

	csv csvlog.Reader
}

// Read calls observe with each observation of a log: the adjacent rows of one
// GPU at one time. An error from observe ends the reading and is returned.
func (r *Reader) Read(source io.Reader, observe func([]csvlog.Record) error) (csvlog.Outcome, error) {
	r.csv.Options = r.Options.Options
	r.csv.Cores, r.csv.Peek = r.Cores, r.Peek
	stream, err := r.csv.Open(source)
	if err != nil {
		return csvlog.Outcome{}, err
	}
	head := stream.Head()
	g := &guesser{options: &r.Options, wanted: &r.csv.Options}
	g.dialect = spelling.Dialect{Decimal: r.Decimal, DateOrder: r.DateOrder, PointIsUsual: true}
	if start, isOwn := r.csv.OwnStart(head); isOwn && r.Columns == nil {
		return stream.Read(g.assist(start), observe)
	}
	// These two would pass for logs, and give wrong figures.
	if bytes.Contains(head, []byte("\x1b[")) && terminalCapture().Match(head) {
		return csvlog.Outcome{}, notALog("is a capture of a terminal, as of watch, which holds only the characters that changed; " + advice)
	}
	if readerOutput().Match(head[:min(len(head), 100)]) {
		return csvlog.Outcome{}, notALog("is an output of the reader, not a log")
	}

	// A job's output may hold both box tables and a query. The one with more rows wins.
	start, rows, err := g.findStart(head)
	if err != nil || box.CountRows(head) > rows {
		if tables := box.Find(head, stream.NextText, r.Processes); tables != nil {
			return r.readBoxTables(tables, observe)
		}
	}
	if err != nil {
		return csvlog.Outcome{}, explain(err, head)
	}
	return stream.Read(g.assist(start), observe)
}

func (r *Reader) readBoxTables(tables *box.Reader, observe func([]csvlog.Record) error) (csvlog.Outcome, error) {
	stream, err := r.csv.Open(tables)
	if err != nil {
		return csvlog.Outcome{}, err
	}
	// The user's word on columns and spellings is about other files.
	g := &guesser{options: &Options{}, wanted: &r.csv.Options, dialect: spelling.Dialect{Decimal: '.'}}
	outcome, err := stream.Read(g.assist(csvlog.Start{Skipped: &tables.Skipped}), observe)
	outcome.HasHeader = true
	return outcome, err
}

// guesser holds what has been settled about one log. It does not change once the rows are being read.
type guesser struct {
	options *Options
	wanted  *csvlog.Options
	given   *header // by --columns, or nil
	first   *header // This is the first header, with what its rows have shown.
	dialect spelling.Dialect
}

// assist adds to a start the parts that guess while the rows are read.
func (g *guesser) assist(start csvlog.Start) csvlog.Start {
	start.NewFallback = func(p *csvlog.Parser) csvlog.Fallback {
		return &lineParser{Parser: p, guesser: g, noHeader: map[string]bool{}}
	}
	start.Filter = g.filter
	start.PeekRows = 2 * g.options.GPUsPerRound
	return start
}

func (g *guesser) filter(next csvlog.Stage, outcome *csvlog.Outcome) csvlog.Stage {
	next = &mixCheck{Stage: next, outcome: outcome, trustsIDs: g.options.GPUsPerRound == 1, polls: map[gpuName][]poll{}}
	next = &nameFilter{next: next, skipped: &outcome.Skipped}
	if size := g.options.GPUsPerRound; size > 0 {
		next = &rounds{size: size, next: next, outcome: outcome, numbered: make([]*csvlog.Labels, size)}
	}
	if g.dialect.Undated || g.dialect.StampsFirstGPU {
		next = &timeFiller{Stage: next, skipped: &outcome.Skipped, undated: g.dialect.Undated}
	}
	return next
}

// advice says how to make a log that can be read.
const advice = "record with tracker, or with nvidia-smi " +
	"--query-gpu=timestamp,uuid,memory.used,power.draw,utilization.gpu --format=csv -l 10"

// severalWriters ends the message about a file in which one id may stand for several GPUs.
const severalWriters = "as when several nodes or loggers write to one file; give each a file of its own, " +
	"or add uuid to the query; if one logger wrote it, check --gpus-per-round, where 1 says that each id is one GPU"

// notALog is a csvlog.ErrNoHeader that says more.
type notALog string

func (e notALog) Error() string      { return string(e) }
func (notALog) Is(target error) bool { return target == csvlog.ErrNoHeader }

// errColumnPerGPU is told the name that shows a second GPU's column.
func errColumnPerGPU(name string) error {
	return notALog(fmt.Sprintf("has a further column %q, as if each GPU had a column, but a row must be one GPU's; "+
		"read one GPU at a time, with - for the others in --columns", name))
}

// lazy compiles a pattern when it is first used, which spares a run that reads only our own logs.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// terminalCapture matches what watch or its like sent to a screen.
	terminalCapture = lazy(`\x1b\[\?1049h|(?s:Every \d+[.,]\d+s:.*\x1b\[\d+;\d+H)`)
	// readerOutput begins --format series and csv, which people save beside their logs.
	readerOutput = lazy(`^(?:time,elapsed_s,run,|(?:group,)?gpu,host,polls,power_W_max,)`)
)

// unreadKinds are the outputs that people bring and the reader does not take, by what gives them away.
var unreadKinds = []struct{ pattern, what string }{
	{`(?m)^\S*\[\d+\].*\|.*\d+ ?['°]C.*\|.*/.*MB|"query_time"`, "gpustat's output"},
	{`(?m)DCGM_FI_|^# ?(?:Entity|GPU +[A-Z]{4,5} )`, "DCGM's output"},
	{`NVSMI LOG|<nvidia_smi_log>`, "the output of nvidia-smi -q"},
	{`(?m)\|.*\d+MiB / +\d+MiB`, "a part of nvidia-smi's table, without the lines above it that name the GPU and the time"},
	{`ROCm System Management|ROCM-SMI|AMD-SMI`, "about AMD's GPUs"},
	{`(?m)^(?:\x1b\[[\d;]*m#|#.*\x1b\[[\d;]*m)`, "a table with colour codes in its header"},
	{`\A\s*(?:\[\s*)?\{\s*"`, "JSON"},
}

// explain adds to an error about the header what the text is, and what would work.
func explain(err error, text []byte) error {
	for _, kind := range unreadKinds {
		if errors.Is(err, csvlog.ErrNoHeader) && regexp.MustCompile(kind.pattern).Match(text) {
			return notALog("is " + kind.what + ", which the reader does not take; " + advice)
		}
	}
	if err != csvlog.ErrNoHeader {
		return err
	}
	first, _ := csvlog.CutLine(bytes.TrimSpace(text))
	const ifTable = "if it is a table of polls, give --columns nvidia-smi's name for each column, or - to skip one"
	return fmt.Errorf("%w (it begins %s); %s; else %s", err, csvlog.Excerpt(first), ifTable, advice)
}

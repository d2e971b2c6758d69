package csvlog

import (
	"bytes"
	"errors"
	"io"

	"gputrack/internal/otherlog"
)

// maxBytesBeforeTable is how much of a job's own output is searched for nvidia-smi's first table.
const maxBytesBeforeTable = 16 << 20

// boxReader gives nvidia-smi's box tables as CSV. It takes them from blocks, so all limits hold.
type boxReader struct {
	otherlog.BoxTables
	blocks  blockReader
	buffer  *blockBuffer
	skipped Problems
	lines   int // that it has read
	taken   int // of Out
	err     error
}

// findBoxTables returns a reader if a log that begins with first consists of
// box tables rather than of the rows that its start has shown, if any.
func findBoxTables(first block, rest blockReader, start logStart, startErr error, options *Options) *boxReader {
	if !errors.Is(startErr, ErrNoHeader) && otherlog.CountBoxRows(first.buffer[:first.end]) <= start.fitting {
		return nil
	}
	r := &boxReader{blocks: rest, buffer: new(blockBuffer)}
	r.ByProcess, r.Skip = options.Processes, func(line int, cause error) { r.skipped.add(Problem{line, cause}) }
	r.translate(first)
	for read := first.end; !r.Found && r.err == nil && read < maxBytesBeforeTable; read += blockBytes {
		r.advance()
	}
	if !r.Found {
		return nil
	}
	return r
}

func (r *boxReader) translate(b block) {
	for line := range bytes.Lines(b.buffer[:b.end]) {
		r.lines++
		if err := r.Line(bytes.TrimRight(line, "\r\n")); err != nil {
			r.err = &Problem{r.lines, err}
			return
		}
	}
}

func (r *boxReader) advance() {
	switch b, err := r.blocks.next(r.buffer); {
	case err == nil:
		r.translate(b)
	case err != io.EOF:
		r.err = &Problem{r.lines + 1, err}
	case r.blocks.broken:
		r.End()
		r.err = io.ErrUnexpectedEOF
	default:
		r.End()
		r.err = io.EOF
	}
}

// skipToHeader drops the lines above the first table, and returns their number.
func (r *boxReader) skipToHeader() int {
	r.taken = len(r.Out) - len(bytes.TrimLeft(r.Out, "\n"))
	return r.taken
}

func (r *boxReader) Read(p []byte) (int, error) {
	for r.taken == len(r.Out) {
		if r.Out, r.taken = r.Out[:0], 0; r.err != nil {
			return 0, r.err
		}
		r.advance()
	}
	n := copy(p, r.Out[r.taken:])
	r.taken += n
	return n, nil
}

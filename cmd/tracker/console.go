package main

import (
	"io"
	"time"

	"gputrack/internal/safetext"
)

// console prints messages without waiting for them: a job's stderr is often a
// file on the very file system that has stalled.
type console struct {
	lines chan string
	done  chan struct{}
	quiet bool
}

const consolePatience = 200 * time.Millisecond

func newConsole(out io.Writer, quiet bool) *console {
	c := &console{lines: make(chan string, 256), done: make(chan struct{}), quiet: quiet}
	go func() {
		defer close(c.done)
		for line := <-c.lines; line != ""; line = <-c.lines {
			io.WriteString(out, line)
		}
	}()
	return c
}

func (c *console) Write(line []byte) (int, error) {
	select {
	case c.lines <- string(line):
	default:
	}
	return len(line), nil
}

func (c *console) warn(message string) { c.Write([]byte("tracker: " + safetext.Line(message) + "\n")) }

func (c *console) inform(message string) {
	if !c.quiet {
		c.warn(message)
	}
}

// close gives the messages a moment to get out. The channel stays open, for a
// goroutine that is stuck on the disk may yet have something to say.
func (c *console) close() {
	c.Write(nil)
	select {
	case <-c.done:
	case <-time.After(consolePatience):
	}
}

package main

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestStalledStderrHoldsUpNoMessageAndTheEndOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, stderr := io.Pipe()
		defer unread.Close()
		c := newConsole(stderr, false)
		defer close(c.tasks)
		start := time.Now()
		for range 2 * cap(c.tasks) {
			c.warn("a warning")
		}
		c.flush()
		if took := time.Since(start); took != consoleTimeout {
			t.Errorf("it takes %v, want %v", took, consoleTimeout)
		}
	})
}

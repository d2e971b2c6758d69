package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gputrack/internal/proc"
	"gputrack/internal/record"
	"gputrack/internal/supervise"
)

// stopper ends a recording, and knows how long its last rows may take.
type stopper struct {
	context.Context
	stop    context.CancelCauseFunc
	overdue chan struct{} // closed when a signal's time is up
}

// After SIGTERM the tracker is gone within two seconds, whatever hangs.
const (
	signalPatience = 1500 * time.Millisecond
	diskPatience   = 10 * time.Second
)

// newStopper listens for signals. Under a supervisor they only ask for a row
// through marks: Slurm signals every process of a job, and the command may go
// on for minutes to save its state.
func newStopper(link *supervise.Link, marks chan<- record.Mark) *stopper {
	s := &stopper{overdue: make(chan struct{})}
	s.Context, s.stop = context.WithCancelCause(context.Background())
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGTTOU)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	name := func(sig os.Signal) string { return unix.SignalName(sig.(syscall.Signal)) }
	if link == nil {
		go func() {
			s.stop(errors.New("received " + name(<-signals)))
			time.Sleep(signalPatience)
			close(s.overdue)
		}()
		return s
	}
	go func() { s.stop(errors.New(link.Wait())) }()
	go func() {
		for sig := range signals {
			marks <- record.Mark{Event: record.EventSignal, Note: "received " + name(sig) + "; recording goes on until the command ends"}
		}
	}()
	return s
}

// stopWith ends the recording when the tree under pid has.
func (s *stopper) stopWith(tree *proc.Tree, pid int, every time.Duration) {
	for s.Err() == nil && tree.Refresh() {
		time.Sleep(every)
	}
	s.stop(fmt.Errorf("process %d and its descendants have ended", pid))
}

// unlessStopped makes a call that may hang in the driver or on the disk.
func (s *stopper) unlessStopped(call func() error) error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	select {
	case err := <-result:
		return err
	case <-s.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(time.Second):
		return fmt.Errorf("nothing was recorded: %w while the driver or the disk had not answered yet", context.Cause(s))
	}
}

// deadline ends when the last rows have had their time.
func (s *stopper) deadline() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.Background(), diskPatience)
	go func() {
		select {
		case <-s.overdue:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

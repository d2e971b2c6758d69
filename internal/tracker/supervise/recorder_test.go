package supervise

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestCommandWaitsForAHungRecorderOnlySoLong(t *testing.T) {
	for name, c := range map[string]struct {
		cancelled bool
		signal    syscall.Signal // It comes after a second.
		want      time.Duration
	}{
		"it has ended by itself": {signal: syscall.SIGUSR1, want: 12 * time.Second},
		"it was cancelled":       {cancelled: true, signal: syscall.SIGTERM, want: 1800 * time.Millisecond},
		"SIGTERM comes":          {signal: syscall.SIGTERM, want: 2800 * time.Millisecond},
		"SIGINT comes":           {signal: syscall.SIGINT, want: 2800 * time.Millisecond},
	} {
		hung := exec.Command("sleep", "10")
		if err := hung.Start(); err != nil {
			t.Fatal(err)
		}
		synctest.Test(t, func(t *testing.T) {
			var said string
			s := &supervisor{
				Config:    Config{Warn: func(message string) { said = message }},
				inbox:     &inbox{arrivals: make(chan arrival, 1)},
				recorder:  &recorder{pid: hung.Process.Pid},
				cancelled: c.cancelled,
			}
			time.AfterFunc(time.Second, func() { s.inbox.arrivals <- arrival{Signal: c.signal} })
			start := time.Now()
			s.stopRecorder(Message{})
			if took := time.Since(start); took != c.want || said != recorderTooSlow {
				t.Errorf("%s: after %v it says %q, want %v", name, took, said, c.want)
			}
		})
		if hung.Wait() == nil {
			t.Errorf("%s: the recorder was left running", name)
		}
	}
}

func TestRecorderGetsALastMessageUnlessItIsReleased(t *testing.T) {
	const row, last = `{"Note": "row"}`, `{"Note": "last", "Last": true}`
	for _, c := range []struct {
		sent     string
		released bool
		want     []Message
	}{
		{row + last + row, false, []Message{{Note: "row"}, {Note: "last", Last: true}}},
		{row, false, []Message{{Note: "row"}, {Note: "the tracker's first process is gone", Last: true}}},
		{row, true, []Message{{Note: "row"}}},
	} {
		link := &Link{messages: json.NewDecoder(strings.NewReader(c.sent))}
		if c.released {
			link.Release()
		}
		if got := slices.Collect(link.Messages); !slices.Equal(got, c.want) {
			t.Errorf("%s gives %v, want %v", c.sent, got, c.want)
		}
	}
}

func TestOnlyTheFirstLineOfACrashIsTold(t *testing.T) {
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	input.WriteString("SIGSEGV\ngoroutine 1\n")
	input.Close()
	var said []string
	relayFirstLine(output, func(message string) { said = append(said, message) })
	if !slices.Equal(said, []string{"from the recorder: SIGSEGV"}) {
		t.Errorf("it says %q", said)
	}
}

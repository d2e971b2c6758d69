// Package scorep is the tracker's side of the Score-P plugins, whose C source is
// in plugin/. It says which counters there are, reads them and keeps their values.
//
// A plugin starts the tracker with a listening socket and an empty file, the
// spool. Each connection brings one request, ended by a zero byte, and gets a
// length and as many bytes back:
//
//	describe TOKEN  a description of each of the token's counters
//	start           the nanoseconds for which a reading may be reused; polling begins
//	read            a record for each counter that has a value now
//	flush           nothing, once the spool is up to date
//	stop            no reply but ending
//
// Both sides are built together, and numbers are in the machine's byte order.
package scorep

import (
	"bufio"
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	listenerDescriptor = 3
	spoolDescriptor    = 4
)

// These stand in place of a reply's length.
const (
	working = -1 // the reply is still to come
	ending  = -2 // the tracker has said what there is to say, and exits
)

// Score-P's types of value.
const (
	typeUint64 = 1
	typeDouble = 2
)

type description struct {
	ID, Type uint32
	Name     [96]byte
	Unit     [24]byte
	Text     [160]byte
}

// A record is a counter's id, a time by steadyNow, and the bits of a value.
const recordSize = 3 * 8

func appendRecord(records []byte, id int, at time.Duration, value uint64) []byte {
	for _, word := range [...]uint64{uint64(id), uint64(at), value} {
		records = binary.NativeEndian.AppendUint64(records, word)
	}
	return records
}

// steadyNow reads the clock that the plugin turns into Score-P's.
func steadyNow() time.Duration {
	var t unix.Timespec
	unix.ClockGettime(unix.CLOCK_MONOTONIC_RAW, &t)
	return time.Duration(t.Nano())
}

// steadyOrigin is the wall clock at the start of the steady one. It reads again
// if the thread was interrupted between the two.
func steadyOrigin() (origin time.Time) {
	for range 10 {
		now := time.Now()
		if origin = now.Add(-steadyNow()); time.Since(now) < 50*time.Microsecond {
			break
		}
	}
	return origin.Round(0)
}

type request struct {
	verb, token string
	connection  *os.File
}

func (r request) signal(code int32) {
	r.connection.Write(binary.NativeEndian.AppendUint32(nil, uint32(code)))
}

func (r request) reply(body []byte) {
	r.connection.Write(append(binary.NativeEndian.AppendUint32(nil, uint32(len(body))), body...))
	r.connection.Close()
}

// listen passes on the program's requests, and nobody else's. It does without
// package net, which would add to the memory of every tracker.
func listen(program int) (<-chan request, error) {
	unix.CloseOnExec(listenerDescriptor)
	if err := unix.SetNonblock(listenerDescriptor, true); err != nil {
		return nil, err
	}
	listener, err := os.NewFile(listenerDescriptor, "the plugin's socket").SyscallConn()
	if err != nil {
		return nil, err
	}
	requests, lines := make(chan request), bufio.NewReader(nil)
	go listener.Read(func(uintptr) (done bool) {
		for {
			fd, _, err := unix.Accept4(listenerDescriptor, unix.SOCK_CLOEXEC)
			if err != nil {
				return false // wait for the next
			}
			connection := os.NewFile(uintptr(fd), "the plugin")
			if peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil && int(peer.Pid) == program {
				lines.Reset(connection)
				if line, err := lines.ReadString(0); err == nil {
					verb, token, _ := strings.Cut(strings.TrimSuffix(line, "\x00"), " ")
					requests <- request{verb, token, connection}
					continue
				}
			}
			connection.Close()
		}
	})
	return requests, nil
}

// closeInherited lets go of the program's files: a pipe would not end while we
// hold it, nor would a lock. Our own are those that close on exec.
func closeInherited() {
	unix.CloseOnExec(spoolDescriptor)
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > spoolDescriptor && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

package proc

import (
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Member is a process and its state at one moment.
type Member struct {
	procfs.Proc
	Stat     procfs.ProcStat
	cpuClock int64 // just before Stat was read; 0 if unknown
}

// ID tells the process from a later one with its PID.
func (m Member) ID() ID { return ID{m.PID, m.Stat.Starttime} }

// Ended is false for a zombie that is only a first thread which others outlive.
func (m Member) Ended() bool { return m.Stat.State == "Z" && m.Stat.NumThreads <= 1 }

// SleptSince reports whether the process has not run at all since an earlier look.
func (m Member) SleptSince(earlier Member) bool {
	return m.cpuClock != 0 && m.cpuClock == earlier.cpuClock
}

func (t *Table) member(pid int) (Member, error) {
	p, err := t.fs.Proc(pid)
	if err != nil {
		return Member{}, err
	}
	return t.read(p)
}

func (t *Table) read(p procfs.Proc) (m Member, err error) {
	m.Proc, m.cpuClock = p, t.cpuClock(p.PID)
	m.Stat, err = p.Stat()
	// A process that its parent is reaping has a file for a moment longer, but may name no parent there.
	isBeingReaped := m.Stat.State == "X" || m.Stat.State == "Z" && m.Stat.NumThreads == 0
	if isBeingReaped {
		return m, os.ErrNotExist
	}
	return m, err
}

// cpuClock is a process's CPU time in nanoseconds, which costs far less than a file of /proc.
func (t *Table) cpuClock(pid int) int64 {
	var used unix.Timespec
	if t.root == procfs.DefaultMountPoint && pid > 0 {
		unix.ClockGettime(int32(^pid<<3|2), &used) // the id that clock_getcpuclockid(3) gives
	}
	return used.Nano()
}

// TicksPerSecond is the unit of start and CPU times in /proc.
const TicksPerSecond = 100

// Now is the start time of a process that starts now.
func Now() uint64 {
	var sinceBoot unix.Timespec
	unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot)
	return uint64(sinceBoot.Nano() / (1e9 / TicksPerSecond))
}

func (m Member) leadsSession() bool { return m.Stat.Session == m.PID }

// IsFork reports whether the process still runs its parent's program, as a subshell does.
// It may then have private pages in common with its parent.
func (m Member) IsFork() bool {
	const forkedWithoutExec = 0x40 // PF_FORKNOEXEC
	return m.Stat.Flags&forkedWithoutExec != 0
}

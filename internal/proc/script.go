package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Script is the shell that started the tracker in the background. A bare
// `wait` there waits for the tracker too, and so would never return.
type Script struct {
	table *Table
	// The tracker's parent, and so on up to the first that is not itself in the
	// background, as the subshell of `(cd logs; tracker) &` is.
	shells []*shell
}

type shell struct {
	ID
	child  int  // the one that leads to the tracker
	worker int  // another, as last seen; it saves a search
	busy   bool // it has started something else
	// The page faults of the children that it has reaped. Every process has
	// some, so this also tells of those that lived between two looks.
	reaped uint
}

// Script returns nil unless a script started the tracker in the background.
// The sooner it is called, the better it knows what the script did afterwards.
func (t *Table) Script(withAmpersand bool) *Script {
	// A subshell of bash keeps the sign to itself.
	withAmpersand = withAmpersand || t.ignoresInterrupt(t.self.Stat.PPID)
	// Under `set -m`, a script gives a process group in place of the usual sign.
	self := t.self.Stat
	if !withAmpersand && (self.PGRP != self.PID || self.Session == self.PID || self.TTY != 0) {
		return nil
	}
	s := &Script{table: t}
	for child := t.self; len(s.shells) < maxDepth; {
		parent, err := t.member(child.Stat.PPID)
		if err != nil || parent.Stat.NumThreads > 1 {
			break
		}
		sh := &shell{ID: parent.ID(), child: child.PID, reaped: parent.Stat.CMinFlt}
		s.shells = append(s.shells, sh)
		if !t.ignoresInterrupt(parent.PID) {
			// A command that fails at once is gone before the tracker has started up.
			sh.busy = withAmpersand && sh.reaped > 0 && t.anyEndedSince(child.PID)
			break
		}
		child = parent
	}
	return s
}

// The last digit of the mask has SIGINT's bit; procfs does not read this line.
var interruptIgnored = regexp.MustCompile(`(?m)^SigIgn:.*[2367abef]$`)

func (t *Table) ignoresInterrupt(pid int) bool {
	status, _ := os.ReadFile(filepath.Join(t.root, strconv.Itoa(pid), "status"))
	return interruptIgnored.Match(status)
}

// anyEndedSince reports whether a process of the node that is younger than pid
// may have ended: PIDs are handed out in order, so it has left a hole.
func (t *Table) anyEndedSince(pid int) bool {
	text, _ := os.ReadFile(filepath.Join(t.root, "sys/kernel/ns_last_pid"))
	newest, err := strconv.Atoi(strings.TrimSpace(string(text)))
	for later := pid + 1; err == nil && later <= newest; later++ {
		_, err = t.fs.Proc(later)
	}
	return err != nil || newest < pid
}

// OnlyWaits reports whether all else that the script started had ended by the
// call before this one, and it does nothing but wait for the tracker.
func (s *Script) OnlyWaits() bool {
	for _, sh := range s.shells {
		m, err := s.table.member(sh.PID)
		if err != nil || m.ID() != sh.ID {
			return false
		}
		if m.Stat.CMinFlt != sh.reaped {
			sh.reaped, sh.busy = m.Stat.CMinFlt, true
			return false
		}
		if !waits(m) || s.hasOtherWork(sh) {
			return false
		}
		// A child may have ended during the search, and let the script go on.
		if again, err := s.table.member(sh.PID); err != nil || again.Stat.CMinFlt != sh.reaped {
			return false
		}
		if sh.busy {
			return true
		}
	}
	return false
}

// Where bash, dash, zsh and tcsh sleep in the kernel while they wait for children.
var waitChannel = regexp.MustCompile(`do_wait|wait4|sigsuspend|pause`)

func waits(m Member) bool {
	channel, _ := m.Wchan()
	return waitChannel.MatchString(channel)
}

// hasOtherWork looks for a child that does not itself last as long as a tracker.
func (s *Script) hasOtherWork(sh *shell) bool {
	if m, err := s.table.member(sh.worker); err == nil && m.Stat.PPID == sh.PID {
		return true
	}
	all, err := s.table.fs.AllProcs()
	hasChild := map[int]bool{}
	var trackers []int
	for _, p := range slices.Backward(all) {
		m, err := s.table.member(p.PID)
		hasChild[m.Stat.PPID] = true
		switch {
		case err != nil || m.Stat.PPID != sh.PID || m.PID == sh.child || s.readsOurOutput(m.PID):
		case s.table.IsTracker(m):
			trackers = append(trackers, m.PID)
		default:
			sh.worker = m.PID
			return true
		}
	}
	// A tracker with children wraps a command.
	if i := slices.IndexFunc(trackers, func(pid int) bool { return hasChild[pid] }); i >= 0 {
		sh.worker = trackers[i]
		return true
	}
	return err != nil
}

// readsOurOutput is true of the gzip in `tracker -o - | gzip &`.
func (s *Script) readsOurOutput(pid int) bool {
	target := func(pid, descriptor int) string {
		link, _ := os.Readlink(filepath.Join(s.table.root, fmt.Sprint(pid, "/fd/", descriptor)))
		return link
	}
	input, self := target(pid, 0), s.table.self.PID
	return strings.HasPrefix(input, "pipe:") && (input == target(self, 1) || input == target(self, 2))
}

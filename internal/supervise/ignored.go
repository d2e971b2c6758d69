package supervise

/*
#include <signal.h>

// Go's runtime puts its handlers over nearly every signal, so only code that
// runs before it can see which ones the process was started with ignored.
static unsigned long long ignored;

__attribute__((constructor)) static void note_ignored(void) {
	for (int sig = 1; sig < 32; sig++) {
		struct sigaction action;
		if (sigaction(sig, 0, &action) == 0 && action.sa_handler == SIG_IGN) ignored |= 1ULL << sig;
	}
}

static unsigned long long ignored_at_start(void) { return ignored; }
*/
import "C"

import (
	"os"
	"syscall"
)

// ignoredAtStart lists what a shell's trap or nohup has us ignore, and so must
// the command. Waiting for children and Go's scheduler each need one signal.
func ignoredAtStart() (signals []os.Signal) {
	for sig := syscall.Signal(1); sig < 32; sig++ {
		if C.ignored_at_start()&(1<<sig) != 0 && sig != syscall.SIGCHLD && sig != syscall.SIGURG {
			signals = append(signals, sig)
		}
	}
	return signals
}

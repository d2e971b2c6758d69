// Tracker records GPU memory and power beside a running job.
package main

import (
	"os"
	"runtime"
)

func main() {
	// The work is a few calls a second. More threads would only wake each other
	// on the job's cores; one that blocks in the driver is replaced regardless.
	runtime.GOMAXPROCS(1)
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

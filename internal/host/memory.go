package host

import (
	"math"
	"os"
)

// forkedWithoutExec is PF_FORKNOEXEC among a process's flags.
const forkedWithoutExec = 0x40

// residentBytes estimates what only smaps could tell. Mapped files are cache,
// and do not count. Shared memory is taken to be the same in all who map it.
// A forked worker, as of a data loader, shares its parent's pages but for one
// with each page fault that it has had.
func (c *census) residentBytes(workers []*process) float64 {
	var pages float64
	var mapsMost *process
	for _, p := range workers { // parents come first
		if p.statm == nil {
			statm, err := p.Statm()
			if err != nil {
				continue
			}
			p.statm = &statm
		}
		if mapsMost == nil || p.statm.Shared > mapsMost.statm.Shared {
			mapsMost = p
		}
		pages += p.anonymousPages()
		if parent := c.processes[p.Stat.PPID]; parent != nil && parent.statm != nil && p.Stat.Flags&forkedWithoutExec != 0 {
			p.inherited = min(p.inherited, p.anonymousPages(), parent.anonymousPages())
			pages -= max(p.inherited-float64(p.Stat.MinFlt), 0)
		}
	}
	if mapsMost == nil {
		return math.NaN()
	}
	// Only status tells shared memory from files, and it takes three times as long.
	status, _ := mapsMost.NewStatus()
	return pages*float64(os.Getpagesize()) + float64(status.RssShmem)
}

func (p *process) anonymousPages() float64 {
	return float64(p.statm.Resident) - float64(p.statm.Shared)
}

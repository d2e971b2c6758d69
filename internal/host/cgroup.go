package host

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"gputrack/internal/proc"
)

// cgroup is a directory of one controller's hierarchy. All is unknown in the zero value.
type cgroup struct {
	dir, mountPoint string
	v1              bool
	isJob           bool // it is that of the whole batch job
}

// findCgroup prefers version 1, since version 2 has only the controllers that it leaves.
func findCgroup(mounts []*procfs.MountInfo, entries []procfs.Cgroup, controller string, wantJob bool) cgroup {
	i := slices.IndexFunc(entries, func(e procfs.Cgroup) bool { return slices.Contains(e.Controllers, controller) })
	v1 := i >= 0
	if !v1 {
		if i = slices.IndexFunc(entries, func(e procfs.Cgroup) bool { return e.HierarchyID == 0 }); i < 0 {
			return cgroup{}
		}
	}
	path := entries[i].Path
	jobPath := proc.JobCgroupPath(path)
	isJob := wantJob && jobPath != ""
	if isJob {
		path = jobPath
	}
	for _, mount := range mounts {
		_, hasController := mount.SuperOptions[controller]
		// A container has only its own part of the hierarchy mounted.
		below, err := filepath.Rel(mount.Root, path)
		if (v1 && mount.FSType == "cgroup" && hasController || !v1 && mount.FSType == "cgroup2") && err == nil && filepath.IsLocal(below) {
			return cgroup{filepath.Join(mount.MountPoint, below), filepath.Clean(mount.MountPoint), v1, isJob}
		}
	}
	return cgroup{}
}

func (c cgroup) job() cgroup {
	if !c.isJob {
		return cgroup{}
	}
	return c
}

func (c cgroup) words(file string) []string {
	if c.dir == "" {
		return nil
	}
	text, _ := os.ReadFile(filepath.Join(c.dir, file))
	return strings.Fields(string(text))
}

// number is NaN for a word that is missing, or is "max".
func number(words []string, i int) float64 {
	if i < len(words) {
		if x, err := strconv.ParseFloat(words[i], 64); err == nil {
			return x
		}
	}
	return math.NaN()
}

func valueOf(words []string, key string) float64 {
	if i := slices.Index(words, key); i >= 0 {
		return number(words, i+1)
	}
	return math.NaN()
}

func (c cgroup) cpuSeconds() float64 {
	if c.v1 {
		return number(c.words("cpuacct.usage"), 0) / 1e9
	}
	return valueOf(c.words("cpu.stat"), "usage_usec") / 1e6
}

// residentBytes is what the kernel cannot drop: anonymous, shared and locked memory.
func (c cgroup) residentBytes() float64 {
	stat, prefix := c.words("memory.stat"), ""
	if c.v1 {
		prefix = "total_"
	}
	return valueOf(stat, prefix+"active_anon") + valueOf(stat, prefix+"inactive_anon") + valueOf(stat, prefix+"unevictable")
}

// lowest is the tightest limit of the cgroup and those above it, or infinite.
func (c cgroup) lowest(limit func(cgroup) float64) float64 {
	least := math.Inf(1)
	for ; c.dir != ""; c.dir = filepath.Dir(c.dir) {
		if x := limit(c); x > 0 {
			least = min(least, x)
		}
		if c.dir == c.mountPoint {
			break
		}
	}
	return least
}

func (c cgroup) memoryLimit() float64 {
	return c.lowest(func(c cgroup) float64 {
		if c.v1 {
			return number(c.words("memory.limit_in_bytes"), 0)
		}
		return number(c.words("memory.max"), 0)
	})
}

// quota is in cores.
func (c cgroup) quota() float64 {
	return c.lowest(func(c cgroup) float64 {
		if c.v1 {
			return number(c.words("cpu.cfs_quota_us"), 0) / number(c.words("cpu.cfs_period_us"), 0)
		}
		limit := c.words("cpu.max")
		return number(limit, 0) / number(limit, 1)
	})
}

// oomKills gives the kernel's counters by directory. Version 1 counts a kill
// only in the victim's own cgroup, such as that of a job's task.
func (c cgroup) oomKills() map[string]float64 {
	if !c.v1 {
		return map[string]float64{c.dir: valueOf(c.words("memory.events"), "oom_kill")}
	}
	kills := map[string]float64{}
	filepath.WalkDir(c.dir, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			kills[dir] = valueOf(cgroup{dir: dir}.words("memory.oom_control"), "oom_kill")
			if !c.isJob {
				return fs.SkipAll
			}
		}
		return nil
	})
	return kills
}

// pids are those directly in the cgroup.
func (c cgroup) pids() map[int]bool {
	pids := map[int]bool{}
	for _, word := range c.words("cgroup.procs") {
		pid, _ := strconv.Atoi(word)
		pids[pid] = true
	}
	return pids
}

// Package testlog writes made-up logs for tests and benchmarks. No command uses it.
package testlog

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/stats"
)

// These logs have one model of GPU.
const (
	CapacityMiB = 81559
	PowerLimitW = 700
)

// A job is allowed so much on its node.
const (
	AllowedCores = 16
	HostLimitMiB = 256 << 10
)

// State is a GPU during one step.
type State struct {
	Memory, Power, Util float64 // A memory of 0 means that it has no process.
	Worker              float64 // A second process holds this part of the memory, in format 1.
	Throttle            metric.Throttle
	Unrecorded          bool
	Event               string

	// These are only in format 1.
	Others, MaybeOwn int     // So many processes are not tracked, and so many of them may be the run's own.
	Unlisted         float64 // This memory is in use beyond that of the tracked processes.
	Hottest          float64 // This is the highest temperature, if it is above the mean.
	Phase            string
	ClockMHz, LimitW float64 // These replace the usual values, unless they are 0.
	// Readings has the values of Log.Metrics. The first process gets those that each process has.
	Readings metric.Values

	// A report of work came so long before the row, if it has a unit.
	Done float64
	Unit string
	Age  time.Duration
}

// Host is what the job does on its node during one step.
type Host struct{ Cores, Memory, Read float64 }

// Log is a node with some GPUs that is watched for some steps.
type Log struct {
	Node, GPUs int    // The node's number makes its name and UUIDs.
	Job        string // It is 1001 if it is empty. NoJob stands for none.
	JobNodes   int
	Label      string
	Tracker    string // This is its tracker's id. It may be empty.
	Real       bool   // Nothing marks the log as simulated.
	Start      time.Time
	Step       time.Duration
	Steps      int
	State      func(gpu, step int) State
	Host       func(step int) Host // Nil leaves the host's side out.
	// Metrics are the further columns of format 1, named as for tracker --metrics.
	Metrics []string
	// Ending is the event of the last row beside its stop, such as exit:0, or stop for none.
	// If it is empty, the log has no last row.
	Ending string
	// Edit, if set, may change each span of format 1 before it is written.
	Edit func(step int, rows *csvlog.SpanRows)
}

// NoJob is the Job of a tracker outside a batch job.
const NoJob = "none"

const meanTemperature = 64

// UUID is the id of one of the node's GPUs.
func (l *Log) UUID(gpu int) string {
	r := rand.New(rand.NewPCG(uint64(l.Node), uint64(gpu)))
	return fmt.Sprintf("GPU-%08x-%04x-%04x-%04x-%012x", r.Uint32(), r.Uint32()>>16, r.Uint32()>>16, r.Uint32()>>16, r.Uint64()>>16)
}

func (l *Log) uuids() (all []string) {
	for gpu := range l.GPUs {
		all = append(all, l.UUID(gpu))
	}
	return all
}

// WritePython writes the Python tracker's eight columns, each row with its own time.
func (l *Log) WritePython(to io.Writer) error {
	w, uuids := bufio.NewWriterSize(to, 1<<20), l.uuids()
	w.WriteString("time_stamp,gpu_uuid,pid,used_gpu_memory_MiB,used_power_W,GPU_Util_%,sw_power_cap,hw_slowdown\n")
	for step := range l.Steps {
		for gpu, uuid := range uuids {
			s := l.State(gpu, step)
			if s.Unrecorded || s.Memory == 0 {
				continue
			}
			at := l.Start.Add(time.Duration(step)*l.Step + time.Duration(gpu*217+step%89+1)*time.Microsecond)
			row := append(append(at.AppendFormat(w.AvailableBuffer(), csvlog.TimeLayout), ','), uuid...)
			for _, n := range []float64{float64(41000 + gpu), s.Memory, s.Power, s.Util} {
				row = strconv.AppendInt(append(row, ','), int64(n), 10)
			}
			if s.Throttle&metric.ThrottleSWPowerCap != 0 {
				w.Write(append(row, ",ON,OFF\n"...))
			} else {
				w.Write(append(row, ",OFF,OFF\n"...))
			}
		}
	}
	return w.Flush()
}

// WriteFormat1 writes a span a step, with one poll a second.
func (l *Log) WriteFormat1(to io.Writer) error {
	w, uuids := bufio.NewWriterSize(to, 1<<20), l.uuids()
	selection, err := metric.Select(l.Metrics)
	if err != nil {
		return err
	}
	writer := csvlog.NewWriter(selection.Recorded)
	w.WriteString(writer.Header())
	counters, host := make([]float64, l.GPUs), fmt.Sprintf("node%03d", l.Node)
	for step := range l.Steps {
		hostValues := l.hostValues(step)
		for gpu, uuid := range uuids {
			s := l.State(gpu, step)
			counters[gpu] += s.Power * l.Step.Seconds()
			if s.Unrecorded {
				continue
			}
			rows := l.spanOf(s, gpu, step, s.cellsOf(selection.Recorded))
			rows.Host, rows.GPUUUID = host, uuid
			rows.EnergyJ = 1e7 + counters[gpu]
			rows.HostValues = hostValues
			if l.Edit != nil {
				l.Edit(step, &rows)
			}
			w.Write(writer.AppendSpan(w.AvailableBuffer(), &rows))
		}
	}
	return w.Flush()
}

func (l *Log) hostValues(step int) metric.Values {
	if l.Host == nil {
		return nil
	}
	h := l.Host(step)
	return metric.Values{
		metric.CPU.Name: h.Cores, metric.CPUAllowed.Name: AllowedCores, metric.HostMemory.Name: h.Memory,
		metric.HostMemoryLimit.Name: HostLimitMiB, metric.Read.Name: h.Read, metric.Write.Name: 0,
	}
}

// cellsOf returns the values of some metrics, with NaN for those that the state lacks.
func (s State) cellsOf(metrics []metric.Metric) (cells []float64) {
	values := metric.Values{metric.GPUTemperature.Name: meanTemperature, metric.SMClock.Name: cmp.Or(s.ClockMHz, 1980)}
	maps.Copy(values, s.Readings)
	for _, m := range metrics {
		value, known := values[m.Name]
		cells = append(cells, stats.KnownIf(known, value))
	}
	return cells
}

func (l *Log) spanOf(s State, gpu, step int, metrics []float64) csvlog.SpanRows {
	rows := csvlog.SpanRows{
		End: l.Start.Add(time.Duration(step) * l.Step), Length: l.Step, Polls: max(1, int(l.Step/time.Second)),
		Label: l.Label, TrackerID: l.Tracker, JobNodes: l.JobNodes, Phase: s.Phase,
		GPUIndex: gpu, GPUName: "Simulated H100", CapacityMiB: CapacityMiB, PowerLimitW: cmp.Or(s.LimitW, PowerLimitW),
		Metrics: metrics, LastThrottle: s.Throttle, SeenThrottle: s.Throttle,
		OtherProcesses: float64(s.Others), MaybeOwnProcesses: float64(s.MaybeOwn),
		TemperatureMaxC: max(meanTemperature, s.Hottest),
	}
	rows.Work = csvlog.Work{Done: s.Done, Unit: s.Unit, At: rows.End.Add(-s.Age)}
	if l.Job != NoJob {
		rows.Job = cmp.Or(l.Job, "1001")
	}
	if step == 0 {
		rows.Length, rows.Polls = 0, 1
		rows.Events = []string{csvlog.EventStart}
	}
	if l.Real {
		rows.GPUName = "H100"
	} else if step == 0 {
		rows.Events = append(rows.Events, csvlog.EventSimulated)
	}
	if s.Event != "" {
		rows.Events = append(rows.Events, s.Event)
	}
	if step == l.Steps-1 && l.Ending != "" {
		rows.Events = slices.Compact(append(rows.Events, csvlog.EventStop, l.Ending))
	}
	if s.Throttle != 0 {
		rows.ThrottledPercent = 100
	}
	around := func(mean, spread float64) csvlog.Summary {
		if rows.Polls == 1 {
			return csvlog.Summary{Last: mean, Min: mean, Mean: mean, Std: math.NaN(), Max: mean}
		}
		return csvlog.Summary{Last: mean, Min: mean - spread, Mean: mean, Std: spread / 2, Max: mean + spread}
	}
	rows.Tracked, rows.Memory = around(math.NaN(), math.NaN()), around(s.Memory+s.Unlisted+4, 0)
	rows.Power, rows.Util = around(s.Power, s.Power/50), around(s.Util, 0)
	if s.Memory > 0 {
		rows.Tracked = around(s.Memory, 0)
		rows.Processes = []csvlog.ProcessRow{{
			PID: 41000 + gpu, User: "simulated", Name: "python", Job: rows.Job, Rank: strconv.Itoa(l.Node*l.GPUs + gpu),
			Live: true, Polls: rows.Polls, Memory: around(s.Memory-s.Worker, 0), Metrics: metrics,
		}}
	}
	if s.Memory > 0 && s.Worker > 0 {
		worker := rows.Processes[0]
		worker.PID, worker.Name = 42000+gpu, "worker"
		worker.Memory = around(s.Worker, 0)
		worker.Metrics = nil
		rows.Processes = append(rows.Processes, worker)
	}
	return rows
}

// Jagged is a busy GPU whose readings jump about, the worst case for drawing.
func Jagged(seed uint64) func(gpu, step int) State {
	r := rand.New(rand.NewPCG(seed, 0))
	return func(int, int) State {
		return State{
			Memory: float64(20000 + r.IntN(40000)),
			Power:  300 + 400*r.Float64(),
			Util:   float64(60 + r.IntN(41)),
		}
	}
}

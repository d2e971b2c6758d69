// Tracker records GPU memory and power beside a running job.
package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/pflag"

	"gputrack/internal/gpu/sim"
	"gputrack/internal/logfile"
	"gputrack/internal/metric"
	"gputrack/internal/proc"
	"gputrack/internal/record"
)

func main() {
	pflag.Bool("simulate", false, "")
	d := pflag.DurationP("duration", "d", time.Hour, "")
	i := pflag.DurationP("interval", "i", time.Minute, "")
	o := pflag.StringP("output", "o", ".", "")
	m := pflag.StringSliceP("metrics", "m", nil, "")
	b := pflag.Bool("buffers", false, "")
	n := pflag.Bool("network", false, "")
	pflag.Parse()
	sel, err := metric.Select(*m)
	if err != nil {
		panic(err)
	}
	start := time.Date(2026, 3, 9, 8, 30, 0, 0, time.Local)
	s := sim.New(sim.Config{Host: "simulated-node", Job: "1001", Start: start, Length: *d, Metrics: sel.Recorded, Buffers: *b})
	clock := &record.VirtualClock{Start: start}
	for _, p := range s.Phases() {
		clock.Marks = append(clock.Marks, record.TimedMark{After: p.After, Mark: record.Mark{Phase: p.Name, Event: "mark"}})
	}
	c := record.Config{Interval: *i, Poll: min(*i, time.Second), Duration: *d, Clock: clock, Devices: s.Node().Devices, Metrics: sel, Buffers: *b,
		Select: func(pid int) (*proc.Process, bool) { return s.Identify(pid), true }, Host: s.Host, Job: s.Job, StartNote: "simulated data", Simulated: true, Warn: func(s string) { println(s) }}
	if *n {
		c.Network = s.Traffic
	}
	r := record.New(c)
	r.Probe()
	log, err := logfile.Create(logfile.Target{Output: *o, Stdout: os.Stdout, Streams: r.Streams()}, start, c.Warn)
	if err != nil {
		panic(err)
	}
	r.Run(context.Background(), log, func() {})
	log.Close(time.Minute)
}

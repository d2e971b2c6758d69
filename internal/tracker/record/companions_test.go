package record

import (
	"testing"
	"time"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
	"gputrack/internal/tracker/gpu"
	"gputrack/internal/tracker/host/netcount"
)

// runWithPort returns the network log of a port whose traffic is changed at some seconds.
func (g *rig) runWithPort(t *testing.T, change func(second int, port *netcount.Traffic)) []row {
	g.Network = func(at time.Time) []netcount.Traffic {
		port := netcount.Traffic{Port: "ib0:1", Fabric: "infiniband", SentBytes: 700, ReceivedBytes: 30}
		change(int(at.Sub(epoch).Seconds()), &port)
		return []netcount.Traffic{port}
	}
	g.run(t)
	return parseRows(t, csvlog.NetHeader+g.companions[netLog].String())
}

func TestNetworkRowsHaveTheBytesOfTheirSpan(t *testing.T) {
	g := newRig(10*time.Second, 25*time.Second)
	g.Host, g.Job = "n1", "42"
	g.Config.Rotate = 20 * time.Second
	g.read = idle
	rows := g.runWithPort(t, func(int, *netcount.Traffic) {})
	wantColumn(t, rows, "span_s", "0", "10", "10", "5")
	wantColumn(t, rows, "sent_bytes", "", "700", "700", "700")
	wantColumn(t, rows, "received_bytes", "", "30", "30", "30")
	wantColumn(t, rows, "event", "start", "", "", "start|stop")
	for column, want := range map[string]string{"host": "n1", "job_id": "42", "port": "ib0:1", "fabric": "infiniband"} {
		wantColumn(t, rows[:1], column, want)
	}
}

func TestNetworkSpanDoesNotCrossAStepOfTheClock(t *testing.T) {
	g := newRig(10*time.Second, 30*time.Second)
	g.read = func(poll int, _ time.Time, _ *gpu.Reading) {
		if poll == 12 {
			g.clock.Start = g.clock.Start.Add(time.Hour)
		}
	}
	rows := g.runWithPort(t, func(int, *netcount.Traffic) {})
	wantColumn(t, rows, "span_s", "0", "10", "0", "7", "10")
	wantColumn(t, rows, "sent_bytes", "", "700", "", "700", "700")
}

func TestFaultOfAPortIsToldOnceAndAResetIsNoted(t *testing.T) {
	g := newRig(time.Second, 5*time.Second)
	g.read = idle
	rows := g.runWithPort(t, func(second int, port *netcount.Traffic) {
		port.Reset = second == 4
		if second == 1 || second == 2 {
			port.Fault = "no such file"
		}
	})
	wantColumn(t, rows, "event", "start", "unavailable", "", "", "counter_reset", "stop")
	wantColumn(t, rows[1:2], "note", "unavailable: no such file")
	g.wantWarnings(t, "port ib0:1: cannot read its byte counters: no such file")
}

func TestFullQueueDropsAndCountsRowsOfEveryStreamButNoLastRow(t *testing.T) {
	g := newRig(time.Second, 2*time.Second)
	g.read = func(poll int, at time.Time, r *gpu.Reading) {
		g.full = poll > 0
		if poll == 1 {
			r.Processes = []gpu.Process{{PID: 7}, {PID: 8}}
			r.Samples = []gpu.Sample{{At: at}, {At: at}, {At: at}, {At: at}}
		}
	}
	rows := g.runWithPort(t, func(int, *netcount.Traffic) {})
	wantColumn(t, rows, "event", "start", "stop")
	g.wantWarnings(t, "the log cannot be written and its queue is full; rows are being dropped", "7 rows were dropped in all")
}

func TestSamplesWidenThePowersRangeButLeaveItsMean(t *testing.T) {
	g := newRig(time.Minute, 2*time.Second)
	g.read = func(poll int, at time.Time, r *gpu.Reading) {
		r.Overrun = poll > 0
		if poll == 1 {
			r.Samples = []gpu.Sample{
				{At: epoch, Metric: metric.SamplePower, Value: 999}, // It is from before the span.
				{At: at, Metric: metric.SamplePower, Value: 60},
				{At: at, Metric: metric.SamplePower, Value: 400},
				{At: at, Metric: gpu.SampleClockSM, Value: 1980},
			}
		}
	}
	rows, _ := g.run(t)
	wantColumn(t, rows, "power_min_W", "100", "60")
	wantColumn(t, rows, "power_max_W", "100", "400")
	wantColumn(t, rows, "power_mean_W", "100", "100")
	wantColumn(t, rows, "event", "start", "buffer_overrun|stop")
	g.wantWarnings(t, "GPU 0: the driver's sample buffer overran, and samples are missing")
}

func TestInstancesOfABoardWriteEachSampleOnce(t *testing.T) {
	instance := func(board, mig string) gpu.Device {
		return scriptedGPU{gpu.Info{UUID: board, MIGUUID: mig}, func(second int, req gpu.Request, r *gpu.Reading) {
			r.Samples = []gpu.Sample{
				{At: req.At, Metric: metric.SamplePower, Value: 100 + float64(second)},
				{At: req.At, Metric: gpu.SampleUtil, Value: float64(second)},
			}
		}}
	}
	g := newRig(time.Minute, time.Second)
	g.Devices = []gpu.Device{instance("a", "MIG-1"), instance("a", "MIG-2"), instance("b", "MIG-3")}
	g.run(t)
	rows := parseRows(t, csvlog.SampleHeader+g.companions[samplesLog].String())
	wantColumn(t, rows, "gpu_uuid", "a", "a", "b", "b", "a", "a", "b", "b")
	wantColumn(t, rows, "value", "100", "0", "100", "0", "101", "1", "101", "1")
}

package foreign

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gputrack/internal/csvlog"
)

func expectRefusal(t *testing.T, text string, options Options, cause string) {
	t.Helper()
	if _, _, err := readAll(text, options); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%.90q gives %v, want %q", text, err, cause)
	}
}

// polled returns rounds of rows. Each has a row at every one of the offsets. Times are in milliseconds.
func polled(rounds, period int, cells string, offsets ...int) (text string) {
	for round := range rounds {
		for _, offset := range offsets {
			text += fmt.Sprintf("%d,%s\n", 1774432800000+round*period+offset, cells)
		}
	}
	return text
}

const withoutID, withIndex = "timestamp,power.draw\n", "timestamp,index,power.draw\n"

func TestBunchedTimesAreNotOneGPU(t *testing.T) {
	expectRefusal(t, withoutID+polled(7, 60_000, "50", 0, 3, 6, 9), Options{}, "--gpus-per-round 4 ")
	expectRefusal(t, withoutID+polled(900, 100, "50", 0, 4, 8, 12, 16, 20, 24, 28), Options{}, "--gpus-per-round 8 ")
	expectRefusal(t, withoutID+polled(5, 1000, "50", 0, 0), Options{}, "--gpus-per-round 2 ")
	expectRefusal(t, withoutID+polled(7, 60_000, "50", 0, 3, 6, 9), Options{GPUsPerRound: 2}, "--gpus-per-round")
	expectRefusal(t, withIndex+polled(7, 1000, "0,50", 0, 350), Options{}, "several nodes")
	expectRefusal(t, withIndex+polled(7, 1000, "0,50", 0, 0), Options{}, "several nodes")
	expectRefusal(t, withIndex+withIndex+polled(7, 1000, "0,50", 0, 500), Options{}, "several nodes")
	expectRefusal(t, "#Time gpu pwr\n 10:00:00 0 1\n 10:00:00 0 7\n 10:00:01 0 1\n 10:00:01 0 7\n 10:00:02 0 1\n 10:00:02 0 7\n", Options{}, "several nodes")
}

func TestNodesThatBeganAtDifferentTimesAreNotOneGPU(t *testing.T) {
	offsets := []int{0, 300, 700, 2900, 5000, 6900, 7200, 8700}
	expectRefusal(t, withIndex+polled(20, 10_000, "0,280", offsets...), Options{}, "several nodes")
	expectRefusal(t, withoutID+polled(20, 10_000, "280", offsets...), Options{}, "--gpus-per-round 8 ")
	expectRefusal(t, withIndex+polled(20, 60_000, "0,280", 0, 0, 0, 1000, 1000, 1000, 2000, 2000), Options{}, "several nodes")
	expectGPUs(t, withIndex+polled(20, 10_000, "0,280", offsets...), Options{GPUsPerRound: 1}, 1)
}

func TestOneGPUIsNotTakenForSeveral(t *testing.T) {
	for name, text := range map[string]string{
		"steady":                     withoutID + polled(50, 1000, "50", 0),
		"whole seconds, every 1.5 s": withoutID + polled(50, 3000, "50", 0, 1000),
		"the tick of Windows":        withoutID + polled(50, 78, "50", 0, 16, 31, 47),
		"equal runs of the logger":   withoutID + polled(5, 600_000, "50", 0, 5000, 10_000, 15_000, 20_000, 25_000),
		"faster than its clock":      withIndex + polled(50, 16, "0,50", 0, 0, 0),
		"times without seconds":      withIndex + polled(50, 60_000, "0,50", 0, 0, 0),
		"each row twice":             withIndex + polled(50, 10_001, "0,50", 0, 0),
		"two loggers and a UUID":     "timestamp,uuid,power.draw\n" + polled(7, 1000, "A,50", 0, 350),
	} {
		if got, _, err := readAll(text, Options{}); err != nil || len(got) != strings.Count(text, "\n")-1 {
			t.Errorf("%s: %d rows, %v", name, len(got), err)
		}
	}
	if got, _, err := readAll(withoutID+polled(5, 1000, "50", 0, 0), Options{GPUsPerRound: 1}); err != nil || len(got) != 10 {
		t.Errorf("--gpus-per-round 1 gives %d rows, %v", len(got), err)
	}
}

func TestJoinedFilesOfTwoNodesAreRefused(t *testing.T) {
	first := withIndex + polled(30, 10_000, "0,100", 0)
	expectRefusal(t, first+withIndex+polled(30, 10_000, "0,300", 400), Options{}, "goes back in time at line 33")
	expectRefusal(t, first+polled(30, 10_000, "0,300", 400), Options{}, "goes back in time at line 32")
	for name, rest := range map[string]string{
		"an earlier file":    withIndex + polled(30, 10_000, "0,300", -3_600_000),
		"a clock set back":   polled(30, 10_000, "0,300", 200_000),
		"another GPU's file": withIndex + polled(30, 10_000, "1,300", 400),
	} {
		if got, outcome, err := readAll(first+rest, Options{}); err != nil || len(got) != 60 || outcome.Warnings != nil {
			t.Errorf("%s: %d rows, %q, %v", name, len(got), outcome.Warnings, err)
		}
	}
}

func TestOnlyTheSameReadingsShowTwoLoggers(t *testing.T) {
	short, long := withIndex+polled(30, 10_000, "0,298", 0), withIndex+polled(checkedRows, 1000, "0,60", 0)
	for name, text := range map[string]string{
		"nearly the same power": short + withIndex + polled(30, 10_000, "0,298.5", 400),
		"one other reading":     short + withIndex + polled(20, 10_000, "0,298", 400) + polled(1, 0, "0,60", 200_400),
		"both idle at first":    long + polled(99, 1000, "0,100", checkedRows*1000) + long + polled(99, 1000, "0,300", checkedRows*1000),
		"nothing to compare":    strings.Repeat("timestamp,index,utilization.gpu\n"+polled(30, 10_000, "0,100", 0), 2),
	} {
		expectRefusal(t, text, Options{}, "--gpus-per-round 1 if the loggers watched the same GPUs")
		if _, _, err := readAll(text, Options{GPUsPerRound: 1}); err != nil {
			t.Errorf("%s with --gpus-per-round 1: %v", name, err)
		}
	}
}

func TestTwoQueriesInTurnAreRefused(t *testing.T) {
	const round = "uuid, power.draw [W]\nA, 5 W\ngpu_uuid, pid, used_gpu_memory [MiB]\nA, 7, 10 MiB\n"
	expectRefusal(t, strings.Repeat(round, 3), Options{}, "a query of processes in turn")
}

func TestAnIndexTakesNoUUIDFromAnotherToolsTable(t *testing.T) {
	const python = "time_stamp,gpu_uuid,pid,used_gpu_memory_MiB,used_power_W,GPU_Util_%\n2026-03-25 09:00:00.000000,A,1,10,5,9\n"
	expectRead(t, "joined", python+smiHeader+smiFirst+smiSecond, Options{}, "03-25 09:00:00 A 10/5; "+smiRead)
}

var programOutput = []string{
	"Epoch 3: loss 0.5123, accuracy 0.91", "Saving checkpoint to disk...", "[10:00:01] step 7 took 0.3 s", "step=12 loss=0.5 lr=1e-4",
	"  iteration 12 residual 1.5e-07", "12 0.5123 0.91 1e-4", "Warning: the mesh is coarse, so results may be poor",
	"Step    Time    Memory used", "time, memory, loss", "2026-03-25 10:00:01,123 INFO step 7 done", "saved ckpt_12.pt", "12, 0.5, 3, a",
}

func TestMuchOutputHidesNoRowHeaderOrMessage(t *testing.T) {
	output := strings.Join(programOutput, "\n") + "\n"
	text := smiHeader + smiFirst + output + "Wed Mar 25 10:00:01 UTC 2026, 0, 2191 MiB, 60.00 W\n" + output +
		"index, power.draw [W]\n0, 7 W\n" + output + "Unable to determine the device handle for GPU0: Unknown Error\n"
	var got []string
	outcome, err := new(Reader).Read(strings.NewReader(text), func(rows []csvlog.Record) error {
		got = append(got, fmt.Sprint(rows[0].Value(csvlog.Power), rows[0].Lost))
		return nil
	})
	if err != nil || fmt.Sprint(got) != "[50.25 false 60 false 7 true]" || outcome.Skipped.Count != 3*len(programOutput)+1 {
		t.Errorf("read %v, skipped %d, %v", got, outcome.Skipped.Count, err)
	}
}

// BenchmarkOutputAmongRows gives the time of a row alone, and then of a row with each kind of output after it.
func BenchmarkOutputAmongRows(b *testing.B) {
	for i, output := range append([]string{""}, programOutput...) {
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			const rows = 50_000
			text := []byte("time_stamp,gpu_uuid,pid,used_gpu_memory_MiB,used_power_W,GPU_Util_%\n")
			for row := range rows {
				text = fmt.Appendf(text, "2026-03-25 %02d:%02d:%02d.000000,GPU-a,7,1234,50,90\n", row/3600, row/60%60, row%60)
				if output != "" {
					text = fmt.Appendln(text, output)
				}
			}
			reader := Reader{Cores: 1}
			for b.Loop() {
				if _, err := reader.Read(bytes.NewReader(text), func([]csvlog.Record) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func TestReadingsThatTakeTurnsAreTwoNodes(t *testing.T) {
	for name, c := range map[string]struct {
		offset  int // The second node polls so many milliseconds after the first.
		other   string
		refused bool
	}{
		"power and memory":          {5000, "300,5000", true},
		"power and the steps":       {4900, "300,1000", true},
		"memory in the same second": {0, "100,5000", true},
		"only the power":            {5000, "300,1000", true},
		"only the memory":           {5000, "100,5000", true},
		"only the steps":            {4900, "100,1000", false},
	} {
		text := "timestamp,index,power.draw,memory.used\n"
		for round := range 20 {
			text += polled(1, 0, "0,100,1000", 10_000*round) + polled(1, 0, "0,"+c.other, 10_000*round+c.offset)
		}
		if c.refused {
			expectRefusal(t, text, Options{}, "several nodes")
			expectGPUs(t, text, Options{GPUsPerRound: 1}, 1)
		} else if _, _, err := readAll(text, Options{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoiseHidesNoSecondNodeAndMakesNone(t *testing.T) {
	noisy := func(header, index string, apart int) string {
		random := rand.New(rand.NewPCG(1, 2))
		for row := range 60 {
			header += polled(1, 0, fmt.Sprint(index, 280+row%2*apart+random.IntN(20)), 5000*row)
		}
		return header
	}
	expectRefusal(t, noisy(withIndex, "0,", 20), Options{}, "several nodes")
	expectRefusal(t, noisy(withoutID, "", 20), Options{}, "--gpus-per-round 2 ")
	expectGPUs(t, noisy(withIndex, "0,", 0), Options{}, 1)

	// A sensor that is half as fast as the logger makes a staircase of a rise.
	stairs := withIndex
	for row := range 60 {
		stairs += polled(1, 0, fmt.Sprint("0,", 100+row/2), 50*row)
	}
	expectGPUs(t, stairs, Options{}, 1)
}

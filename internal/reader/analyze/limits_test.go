package analyze

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gputrack/internal/reader/timeline"
	"gputrack/internal/reader/window"
	"gputrack/internal/testlog"
)

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

func TestNoLogIsReadMoreThanTwice(t *testing.T) {
	const steps = 3000
	logOf := func(job string, day int, state testlog.State) string {
		l := testlog.Log{GPUs: 1, Job: job, Start: march.AddDate(0, 0, day), Step: time.Second, Steps: steps}
		l.State = func(int, int) testlog.State { return state }
		return textOf(l, false)
	}
	busy, hidden := testlog.State{Memory: 10, Power: 100}, testlog.State{Power: 100, Unlisted: 500, Others: 1, MaybeOwn: 1}
	lateRowsShuffled := func(text string) string {
		lines := strings.SplitAfter(text, "\n")
		for i := steps - 100; i < steps; i += 2 {
			lines[i], lines[i-1] = lines[i-1], lines[i]
		}
		return strings.Join(lines, "")
	}
	for name, c := range map[string]struct {
		texts    []string
		runs     int
		standsIn bool
		times    float64
	}{
		"in order":                 {[]string{logOf("1", 0, busy)}, 1, false, 1},
		"joined after a good file": {[]string{logOf("1", 0, busy), logOf("3", 2, busy) + logOf("2", 1, busy)}, 3, false, 2},
		"nothing tracked":          {[]string{logOf("1", 0, hidden)}, 1, true, 2},
		"nothing tracked, no job":  {[]string{logOf(testlog.NoJob, 0, hidden), logOf(testlog.NoJob, 1, hidden)}, 2, true, 2},
		"and shuffled at the end":  {[]string{lateRowsShuffled(logOf("1", 0, hidden))}, 1, true, 2},
	} {
		var read byteCounter
		request := requestFor(t, c.texts...)
		request.Progress = &read
		r := mustRun(t, request)
		if size := len(strings.Join(c.texts, "")); float64(read.Load()) > c.times*float64(size) {
			t.Errorf("%s: %d bytes were read of %d", name, read.Load(), size)
		}
		if len(r.Runs) != c.runs || r.Runs[0].StandsIn != c.standsIn {
			t.Errorf("%s: %d runs, and the whole GPU stands in: %v", name, len(r.Runs), r.Runs[0].StandsIn)
		}
		expectFigures(t, name, []float64{r.Total.Joules()}, []float64{float64(c.runs) * (steps - 1) * 100}, 1e-12)
	}
}

const bareHeader = "unix_time_s,span_s,polls,gpu_uuid,power_mean_W,pid,tracked_mean_MiB,tracked_peak_MiB,job_id,tracker_id,phase\n"

// bareLog has a row of 100 W for each number. Its cells after the time come from a function.
func bareLog(rows int, row func(i int) (second, span int, ids string)) string {
	var text strings.Builder
	text.WriteString(bareHeader)
	for i := range rows {
		second, span, ids := row(i)
		fmt.Fprintf(&text, "%d,%d,1,A,100,%s\n", march.Unix()+int64(second), span, ids)
	}
	return text.String()
}

func TestACrowdedLogLetsGoOfItsJobsEarlyAndSplitsNone(t *testing.T) {
	const rows = 2000
	for lastJob, runs := range map[int]int{rows: rows, 1: rows - 1} {
		text := bareLog(rows, func(i int) (int, int, string) {
			job := i + 1
			if job == rows {
				job = lastJob
			}
			return 10 * (i + 1), 10, fmt.Sprintf("7,10,10,%d,,", job)
		})
		var read byteCounter
		request := requestFor(t, text)
		request.Progress = &read
		r := mustRun(t, request)
		comesBack := lastJob == 1
		if readTwice := read.Load() > int64(len(text)); len(r.Runs) != runs || readTwice != comesBack {
			t.Errorf("with job %d last: %d runs, and %d bytes were read of %d", lastJob, len(r.Runs), read.Load(), len(text))
		}
		expectFigures(t, "the first job", []float64{r.Runs[0].Usage.Joules()}, []float64{float64(1000 * (1 + rows - runs))}, 1e-12)
	}
}

func TestRowsThatOverlapWithinALogCountOnce(t *testing.T) {
	longSpans := bareLog(5000, func(i int) (int, int, string) { return i, 1_000_000, "7,10,10,1,," })
	oneRow := bareLog(2*timeline.MaxOverlap, func(int) (int, int, string) { return 60, 60, "7,10,10,1,," })
	for text, seconds := range map[string]float64{longSpans: 1_004_999, oneRow: 60} {
		r := mustRun(t, requestFor(t, text))
		expectFigures(t, fmt.Sprint(seconds, " s"), []float64{r.Total.Hours() * 3600, r.Runs[0].Usage.Joules()}, []float64{seconds, 100 * seconds}, 1e-9)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for limit, text := range map[string]string{
		"50000 rows of one GPU that overlap": bareLog(timeline.MaxOverlap+5000, func(i int) (int, int, string) {
			return i, 1_000_000, "7,10,10,1,,"
		}),
		"1000 logs with different processes": bareLog(timeline.MaxContenders+1, func(i int) (int, int, string) {
			return i, 2000, fmt.Sprintf("%d,10,10,1,t%[1]d,", i+1)
		}),
	} {
		if _, err := Analyze(requestFor(t, text)); err == nil || !strings.Contains(err.Error(), "limit of "+limit) {
			t.Errorf("for the limit of %s: %v", limit, err)
		}
	}
}

func TestPhasesThatNoOutputShowsShareOneSubtotal(t *testing.T) {
	request := requestFor(t, bareLog(100, func(i int) (int, int, string) { return i + 1, 1, fmt.Sprint("7,10,10,1,,step ", i) }))
	subtotals := 0
	request.Judge = func(run *Run) { subtotals = len(run.GPUs[0].open.subtotals) }
	request.Series = true
	r := mustRun(t, request)
	defer r.Series.Close()
	phases := map[string]bool{}
	err := r.Series.Each(func(s *Subject, _ *Row, _ []float64) error {
		phases[s.Phase] = true
		return nil
	})
	if err != nil || subtotals != 1 || len(phases) != 100 || len(r.Phases) != 100 {
		t.Errorf("%d subtotals, %d phases in the series and %d in the plots; %v", subtotals, len(phases), len(r.Phases), err)
	}
}

func TestTheNetworksFiguresAreThoseOfTheSelection(t *testing.T) {
	// The phase "solve" takes the seconds 60 to 90 and 150 to 180, and the port sends 1 MB/s.
	l := testlog.Log{GPUs: 2, Start: march, Step: 30 * time.Second, Steps: 9, State: func(_, step int) testlog.State {
		if step == 3 || step == 6 {
			return testlog.State{Memory: 10, Power: 100, Phase: "solve"}
		}
		return testlog.State{Memory: 10, Power: 100, Phase: "setup"}
	}}
	network := "time_stamp,unix_time_s,span_s,host,job_id,port,fabric,sent_bytes,received_bytes\n"
	for minute := 1; minute <= 4; minute++ {
		at := march.Add(time.Duration(minute) * time.Minute)
		network += fmt.Sprintf("%s,%d,60,node000,1001,ib0,infiniband,60000000,0\n", at.Format(time.DateTime), at.Unix())
	}
	for _, c := range []struct {
		phases   []string
		start    string
		eachRuns bool
		mb       float64
	}{
		{nil, "", false, 240},
		{[]string{"solve"}, "", false, 60},
		{[]string{"solve"}, "+70s", false, 50},
		{nil, "+70s", false, 170},
		{nil, "+70s", true, 170},
	} {
		request := requestFor(t, textOf(l, false), network)
		request.Network, request.Phases, request.EachRunsWindow = true, c.phases, c.eachRuns
		request.Window, _ = window.Parse(c.start, "")
		expectFigures(t, fmt.Sprint(c), []float64{mustRun(t, request).Ports[0].Sent.Total()}, []float64{c.mb * 1e6}, 1e-12)
	}
}

func TestPortsAreSelectedByHostAndJob(t *testing.T) {
	first := testlog.Log{GPUs: 1, Start: march, Step: time.Minute, Steps: 2, State: func(_, _ int) testlog.State {
		return testlog.State{Memory: 10, Power: 100}
	}}
	second := first
	second.Node, second.Job = 1, "1002"
	network := "time_stamp,unix_time_s,span_s,host,job_id,port,fabric,sent_bytes,received_bytes\n"
	at := march.Add(time.Minute)
	for _, hostAndJob := range []string{"node000,1001", "node001,1002"} {
		network += fmt.Sprintf("%s,%d,60,%s,ib0,infiniband,60000000,0\n", at.Format(time.DateTime), at.Unix(), hostAndJob)
	}
	for _, c := range []struct{ hosts, jobs, want []string }{
		{want: []string{"node000", "node001"}},
		{hosts: []string{"node001"}, want: []string{"node001"}},
		{jobs: []string{"1001"}, want: []string{"node000"}},
	} {
		request := requestFor(t, textOf(first, false), textOf(second, false), network)
		request.Network = true
		request.Hosts, request.Jobs = c.hosts, c.jobs
		var got []string
		for _, port := range mustRun(t, request).Ports {
			got = append(got, port.Host)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("the hosts %q and jobs %q select the ports of %q", c.hosts, c.jobs, got)
		}
	}
}

// Just over half of the limit would pass it if the first job's processes counted again at its end.
func TestAProcessCountsOnceAgainstTheLimitOfGroups(t *testing.T) {
	const processes, laterJobs = MaxGroups/2 + 1, 5
	text := bareLog(processes, func(i int) (int, int, string) { return i + 1, 1, fmt.Sprintf("%d,10,10,1,,", i+1) })
	text += fmt.Sprintf("%d,1,1,B,100,7,10,10,1,,\n", march.Unix()+processes)
	for i := range laterJobs {
		for _, gpu := range []string{"A", "B"} {
			text += fmt.Sprintf("%d,1,1,%s,100,7,10,10,%d,,\n", march.AddDate(0, 0, 4+2*i).Unix(), gpu, 2+i)
		}
	}
	request := requestFor(t, text)
	request.By = ByProcess
	if got, want := len(mustRun(t, request).Groups), processes+1+2*laterJobs; got != want {
		t.Errorf("%d rows, want %d", got, want)
	}
}

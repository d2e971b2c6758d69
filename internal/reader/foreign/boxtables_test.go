package foreign

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"gputrack/internal/csvlog"
	"gputrack/internal/metric"
)

// These tables are made up, in the layouts of the drivers that they name.
const (
	boxR390 = `Wed Mar 25 10:00:00 2026       
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 390.87                 Driver Version: 390.87                    |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |
|===============================+======================+======================|
|   0  Tesla V100-SXM2...  On   | 00000000:1A:00.0 Off |                    0 |
| 35%   50C    P0   100W / 300W |   4010MiB / 16160MiB |     90%      Default |
+-------------------------------+----------------------+----------------------+
|   1  Tesla V100-SXM2...  On   | 00000000:1B:00.0 Off |                    0 |
|ERR!   30C    P0   ERR! / 300W |     10MiB / 16160MiB |      0%      Default |
+-------------------------------+----------------------+----------------------+
                                                                               
+-----------------------------------------------------------------------------+
| Processes:                                                       GPU Memory |
|  GPU       PID   Type   Process name                             Usage      |
|=============================================================================|
|    0      4001      C   ./solver -n 1,2                             3000MiB |
|    0      4002    M+C   python                                      1000MiB |
+-----------------------------------------------------------------------------+
`
	boxR580 = `Wed Mar 25 10:01:00 2026
+-----------------------------------------------------------------------------------------+
| NVIDIA-SMI 580.65.06              Driver Version: 580.65.06      CUDA Version: 13.0     |
+-----------------------------------------+------------------------+----------------------+
| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |
|                                         |                        |               MIG M. |
|=========================================+========================+======================|
|   2  NVIDIA B200                    On  |   00000009:01:00.0 Off |                   On |
| N/A   42C    P0           1010W / 1200W |                  N/A   |     N/A      Default |
|                                         |                        |              Enabled |
+-----------------------------------------+------------------------+----------------------+

+-----------------------------------------------------------------------------------------+
| MIG devices:                                                                            |
+------------------+----------------------------------+-----------+-----------------------+
| GPU  GI  CI  MIG |              Shared Memory-Usage |        Vol|        Shared         |
|      ID  ID  Dev |                Shared BAR1-Usage | SM     Unc| CE ENC  DEC  OFA  JPG |
|==================+==================================+===========+=======================|
|  2    1   0   0  |             700MiB / 40000MiB    | 30      0 |  3   0    3    0    3 |
|                  |               5MiB / 24000MiB    |           |                       |
+------------------+                                  +-----------+-----------------------+
|  2    1   1   1  |                                  | 30      0 |  3   0    3    0    3 |
+------------------+----------------------------------+-----------+-----------------------+
|  2    3   0   2  |              20MiB / 20000MiB    | 32      0 |  2   0    2    0    2 |
|                  |               0MiB / 12000MiB    |           |                       |
+------------------+----------------------------------+-----------+-----------------------+

+-----------------------------------------------------------------------------------------+
| Processes:                                                                              |
|  GPU   GI   CI              PID   Type   Process name                        GPU Memory |
|        ID   ID                                                               Usage      |
|=========================================================================================|
|    2    1    0          1234567      C   /opt/my app/run                         680MiB |
|    2   N/A  N/A             812    C+G   C:\Windows\explorer.exe               N/A      |
+-----------------------------------------------------------------------------------------+
`
	firstBoxRead = "03-25 10:00:00 0 4010/100; 03-25 10:00:00 1 10/NaN"
	lastBoxRead  = "03-25 10:01:00 2 720/1010"
	boxesRead    = firstBoxRead + "; " + lastBoxRead
)

func eachLine(text, before, after string) string {
	return before + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", after+"\n"+before) + after + "\n"
}

func TestBoxTablesAsPeopleKeepThem(t *testing.T) {
	const both = boxR390 + boxR580
	const output = "step 1, 2026-01-01 00:00:00, pid, 7\n| 3 | loss 1 / 2 and more | x |\n2026-01-01 00:00:00\n"
	for name, text := range map[string]string{
		"clean":                 both,
		"CRLF":                  eachLine(both, "", "\r"),
		"CR":                    strings.ReplaceAll(both, "\n", "\r"),
		"spreadsheet":           eachLine(both, `"`, `",,`),
		"srun --label":          eachLine(both, " 3: ", ""),
		"no final line break":   strings.TrimSpace(both),
		"a job's output":        output + boxR390 + output + strings.Replace(boxR580, "|   2  NVIDIA", output+"|   2  NVIDIA", 1) + output,
		"much of it at first":   strings.Repeat(output, 10_000) + both,
		"after a progress bar":  boxR390 + " 5%|#  | 5/99 [00:01<00:19]\r 6%|#  | 6/99 [00:02<00:18]" + boxR580,
		"one query at first":    "index, memory.used [MiB]\n0, 5 MiB\n" + both,
		"the loop's own date":   strings.Replace(both, "Wed Mar 25 10:01:00 2026", "== 2026-03-25 10:01:00 ==", 1),
		"a pasted watch screen": "Every 2.0s: nvidia-smi\n\n" + both,
	} {
		expectRead(t, name, text, Options{}, boxesRead)
	}
	expectRead(t, "--columns is for other files", both, Options{Columns: []string{"index", "power.draw"}}, boxesRead)
	expectRead(t, "no date", boxR580[strings.IndexByte(boxR580, '+'):], Options{}, "untimed 2 720/1010")
	expectRead(t, "by process", both, Options{Processes: true},
		"03-25 10:00:00 1 NaN/NaN; 03-25 10:00:00 0 3000/100 1000/100; 03-25 10:01:00 2 680/1010 NaN/1010")
}

func TestBoxTableGivesEveryReading(t *testing.T) {
	fan, _ := metric.Find("fan_speed")
	temperature, _ := metric.Find("temperature")
	reader := Reader{Options: Options{Options: csvlog.Options{Metrics: []metric.Metric{fan, temperature}}, Processes: true}}
	var got []string
	reader.Read(strings.NewReader(boxR390+boxR580), func(rows []csvlog.Record) error {
		r := &rows[0]
		got = append(got, fmt.Sprintf("line %d %s %d %q %v %v %v %v %v %v", r.Line, r.Labels.Model, r.Labels.PID, r.Labels.Process,
			r.Value(csvlog.MetricField(0)), r.Value(csvlog.MetricField(1)), r.Value(csvlog.PowerLimit), r.Value(csvlog.GPUMemoryTotal), r.Value(csvlog.Util), r.Lost))
		return nil
	})
	const want = `line 12 Tesla V100-SXM2... -1 "" NaN 30 300 16160 0 false
line 19 Tesla V100-SXM2... 4001 "./solver -n 1,2" 35 50 300 16160 90 false
line 55 NVIDIA B200 1234567 "/opt/my app/run" NaN 42 1200 60000 NaN false`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestDamagedBoxTables(t *testing.T) {
	cutAt := func(text, at string) string { return text[:strings.Index(text, at)] }
	expectRead(t, "killed", boxR390+cutAt(boxR580, "0W / 1200W"), Options{}, firstBoxRead, "line 30 is a part of nvidia-smi's table that is cut short")
	expectRead(t, "torn", strings.Replace(boxR390, "100W", "10step 5\n0W", 1), Options{}, "03-25 10:00:00 1 10/NaN", "line 8 is a part")
	expectRead(t, "a cell", strings.Replace(boxR390, "4010MiB", "40x10MiB", 1), Options{}, "03-25 10:00:00 1 10/NaN", `line 9 has "40x10"`)
	expectRead(t, "a date is lost", boxR390+boxR580[strings.IndexByte(boxR580, '+'):], Options{}, firstBoxRead, "without the date")
	expectRead(t, "half a list", boxR580+cutAt(boxR390, "|    0      4002"), Options{Processes: true}, "03-25 10:01:00 2 680/1010 NaN/1010", "list of processes is cut short")
	expectRead(t, "the driver fails", boxR390+"Failed to initialize NVML: Unknown Error\n"+boxR580, Options{}, boxesRead, "line 22 is text")
	if _, _, err := readAll(eachLine(boxR390, "0: ", "")+eachLine(boxR390, "1: ", ""), Options{}); err == nil || !strings.Contains(err.Error(), "line 24 begins a table of task 1") {
		t.Errorf("the tables of two tasks give %v", err)
	}
}

func TestBoxTablesHaveTheSameLimits(t *testing.T) {
	for filler, want := range map[endless]string{'\n': "lines on end without a usable row", 'x': "line 22 is longer than the limit"} {
		var reader Reader
		_, err := reader.Read(io.MultiReader(strings.NewReader(boxR390), filler), func([]csvlog.Record) error { return nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("endless %q gives %v", filler, err)
		}
	}
}

func TestLongLogOfBoxTables(t *testing.T) {
	var text strings.Builder
	for i := range 3000 {
		text.WriteString(strings.Replace(boxR390, "10:00:00", fmt.Sprintf("10:%02d:%02d", i/60, i%60), 1))
	}
	got, outcome, err := readAll(text.String()+"NVIDIA-SMI has failed because it couldn't communicate\n", Options{})
	if err != nil || len(got) != 6000 || got[5998] != "03-25 10:49:59 0 4010/100" || outcome.Skipped.Count != 1 || outcome.Skipped.First[0].Line != 3000*21+1 {
		t.Errorf("%d observations, skipped %+v, %v", len(got), outcome.Skipped, err)
	}
}

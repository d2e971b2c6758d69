package foreign

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"gputrack/internal/csvlog"
)

func TestUnmistakableNamesNeedNoFlag(t *testing.T) {
	const rows = "2026-03-25 10:00:00,0,9,1000,50\n2026-03-25 10:00:00,1,8,2000,60\n"
	const want = "03-25 10:00:00 0 1000/50; 03-25 10:00:00 1 2000/60"
	for _, header := range []string{
		"timestamp,gpu_id,util_pct,mem_mb,power_w",
		"Time,GPU,CPU load,GPU Memory Used (MB),Power (W)",
		"time,gpu,temp,mem,power",
		"utc,index,util_percent,used_MiB,power_W",
		"ts,gpu_index,DCGM_FI_DEV_GPU_UTIL,FB_USED,POWER_USAGE",
		"timestamp,gpu,mem_util_%,memory_used_mib,power.draw",
		"DateTime,GpuIdx,mem_used_mb,vram_used_mb,PowerDrawWatts",
	} {
		text := header + "\n" + rows
		expectRead(t, header, text, Options{}, want)
		expectRead(t, header+" below a title", "Run 7, on a node\n"+text, Options{}, want)
		expectRead(t, header+" with semicolons", strings.ReplaceAll(text, ",", ";"), Options{}, want)
		if _, outcome, _ := readAll(text, Options{}); len(outcome.Warnings) != 1 || !strings.Contains(outcome.Warnings[0], " as memory.used") {
			t.Errorf("%s warns %q", header, outcome.Warnings)
		}
	}
}

func TestAColumnInDoubtIsNotRead(t *testing.T) {
	for _, c := range []struct{ names, cells, want, doubt string }{
		{"gpu_util,mem_used_gb,power_w", "9,15,50", "NaN/50", "mem_used_gb"},
		{"gpu_util,gpu_mem,power_w", "9,15,50", "NaN/50", "gpu_mem"},
		{"gpu_util,gpu_mem,power_w", "9,15 MiB,50", "15/50", ""},
		{"gpu_util,gpu_memory_used,gpu_power", "9,4000,250000", "4000/NaN", "gpu_power"},
		{"gpu_util,gpu_memory_used,avg_power_w", "9,4000,50", "4000/NaN", "avg_power_w"},
		{"gpu_util,memory_used,power_draw", "9,10.5,50", "NaN/50", "memory_used"},
		{"cpu_pct,memory_used,gpu_power_w", "9,4000,50", "NaN/50", "memory_used"},
		{"cpu_pct,mem_used_mb,gpu_mem_used_mb", "9,4000,1000", "1000/NaN", "mem_used_mb"},
	} {
		text := "timestamp," + c.names + "\n1774432800," + c.cells + "\n"
		expectRead(t, c.names, text, Options{}, "03-25 10:00:00  "+c.want)
		_, outcome, _ := readAll(text, Options{})
		if said := fmt.Sprint(outcome.Warnings); strings.Contains(said, "not read ("+c.doubt) != (c.doubt != "") {
			t.Errorf("%s warns %s", c.names, said)
		}
	}
}

func TestWhichColumnIsTheID(t *testing.T) {
	for _, c := range []struct{ names, first, second, want string }{
		{"gpu,index", "0,0", "1,0", "0 1"},
		{"index,gpu", "0,5", "1,5", "0 1"},
		{"pci.bus,x", "0x1A,", "0x1B,", "0x1A 0x1B"},
		{"serial,x", "1320921000001,", "1320921000002,", "1320921000001 1320921000002"},
		{"serial,index", "13209,0", "13209,1", "0 1"},
		{"serial,gpu_id", "13209,0", "13209,1", "0 1"},
		{"device,x", "cuda:0,", "cuda:1,", "cuda:0 cuda:1"},
		{"gpu_id,x", "GPU-a,", "GPU-b,", "GPU-a GPU-b"},
	} {
		text := "timestamp," + c.names + ",power.draw\n"
		for second := range 3 {
			text += fmt.Sprintf("%d,%s,50\n%[1]d,%[3]s,60\n", 1774432800+second, c.first, c.second)
		}
		got, _, err := readAll(text, Options{})
		if err != nil || len(got) != 6 || strings.Fields(got[0])[2]+" "+strings.Fields(got[1])[2] != c.want {
			t.Errorf("%s gives %q, %v", c.names, got, err)
		}
	}
	expectRead(t, "beside a cpu", "timestamp,cpu,gpu,power.draw\n1774432800,5,0,1\n", Options{}, "03-25 10:00:00  NaN/1")
	expectRead(t, "a utilisation called gpu", "timestamp,gpu,power.draw\n1774432800,97,1\n1774432801,99,2\n1774432802,99,3\n1774432803,99,4\n", Options{},
		"03-25 10:00:00  NaN/1; 03-25 10:00:01  NaN/2; 03-25 10:00:02  NaN/3; 03-25 10:00:03  NaN/4")
}

func TestTablesThatAreNoPollsOfGPUs(t *testing.T) {
	for text, want := range map[string]string{
		"timestamp,duration,emissions,cpu_power,gpu_power\n1774432800,360,0.1,40,200\n": "totals of runs",
		"timestamp,n1_watts,total_watts\n1774432800,2492,5071\n":                        "such as whole nodes",
		"timestamp,node,gpu_count,power_w\n1774432800,n1,4,1500\n":                      "such as whole nodes",
		"time,voltage_v,power_w,temp_c\n1774432800,230,100,40\n":                        "such as whole nodes",
		"model,batch,gpu_util,gpu_power_w\nbert,8,90,200\n":                             "results of runs",
	} {
		_, _, err := readAll(text, Options{})
		if !errors.Is(err, csvlog.ErrNoHeader) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "--columns") {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

func TestAColumnForEachGPUIsRefused(t *testing.T) {
	const row = "\n1774432800,100,300\n"
	expectRefusal(t, "timestamp,GPU0,GPU1"+row, columns("timestamp,power.draw,power.draw"), `further column "power.draw"`)
	expectRefusal(t, "timestamp,power.draw,power.draw"+row, Options{}, `further column "power.draw"`)
	expectRefusal(t, "timestamp,gpu0_power_w,gpu1_power_w"+row, Options{}, `further column "gpu1_power_w"`)
	expectRefusal(t, "timestamp,power.draw,gpu1_power_w"+row, Options{}, `further column "gpu1_power_w"`)
	expectRead(t, "one at a time", "timestamp,GPU0,GPU1"+row, columns("timestamp,-,power.draw"), "03-25 10:00:00  NaN/300")
	expectRead(t, "a name twice", "power.draw,power.draw\n5,5\n", Options{}, "untimed  NaN/5")
}

func TestAHeaderThatIsOneShort(t *testing.T) {
	expectRefusal(t, "time,gpu_index,power_w\n2026-03-25 10:00:00,2026/03/25 10:00:00.1, 0, 50\n", Options{}, "3 names, but its rows have 4 cells")
}

func TestAnotherOwnHeaderIsNotReadByTheFirst(t *testing.T) {
	const text = "ts,gpu_mem_mb,gpu_power_w\n1774432800,1000,50\nts,gpu_power_w,gpu_mem_mb\n1774432801,60,2000\n"
	expectRead(t, "swapped", text, Options{}, "03-25 10:00:00  1000/50", "further header")
}

func TestRarerSpellings(t *testing.T) {
	const want = "03-25 10:00:00.5 0 1234/50.25; 03-25 10:00:01 0 2191/60"
	for name, text := range map[string]string{
		"date -Ins":        smiHeader + "2026-03-25T10:00:00,500000000+00:00,0,1234,50.25\n2026-03-25T10:00:01,000000000+00:00,0,2191,60\n",
		"Python's logging": smiHeader + "2026-03-25 10:00:00,500,0,1234,50.25\n2026-03-25 10:00:01,000,0,2191,60\n",
		"upper case":       strings.ToUpper(strings.Replace(smiHeader, "\n", ", clocks.sm [MHz]\n", 1) + eachLine(smiFirst+smiSecond, "", ", 1 MHz")),
		"column -t":        strings.ReplaceAll(smiHeader+smiFirst+smiSecond, ",", "  "),
	} {
		expectRead(t, name, text, Options{}, want)
	}
	expectRead(t, "midnight twice", "#Time gpu pwr\n 23:59:59 0 1\n 00:00:00 0 2\n 12:00:00 0 3\n 00:00:01 0 4\n", Options{},
		"01-01 23:59:59 0 NaN/1; 01-02 00:00:00 0 NaN/2; 01-02 12:00:00 0 NaN/3; 01-03 00:00:01 0 NaN/4")
	const twoRounds = "03-25 10:00:00 0 NaN/1; 03-25 10:00:00 1 NaN/2; 03-25 10:01:00 0 NaN/3; 03-25 10:01:00 1 NaN/4"
	const firstOnly = "timestamp,index,power.draw\n1774432800,0,1\n1,2\n1774432860,0,3\n1,4\n"
	expectRead(t, "a stamp on the first GPU only", firstOnly, Options{}, twoRounds)
	const filledUp = "timestamp,index,power.draw\n1774432800,0,1\n1,2,\n1774432860,0,3\n1,4,\n"
	expectRead(t, "after a spreadsheet has filled its lines up", filledUp, Options{}, twoRounds)
	expectRead(t, "and one that is lost", firstOnly+"17744329,0,x\n1,6\n", Options{}, twoRounds, "line 6", "line 7 has no time")
}

func TestAShareOfMemoryIsNoDoubt(t *testing.T) {
	_, outcome, err := readAll("timestamp,gpu_util,mem_util\n1774432800,90,30\n", Options{})
	if err != nil || len(outcome.Warnings) != 1 {
		t.Errorf("warns %q, %v", outcome.Warnings, err)
	}
}

func TestADateMayHoldTheTimeToo(t *testing.T) {
	expectRead(t, "date", "Date,GPU Power [W]\n2026-03-25 10:00:00,50\n", Options{}, "03-25 10:00:00  NaN/50")
}

func TestTimesAreNoNamesOfGPUs(t *testing.T) {
	const text = "timestamp,gpu_name,gpu_power_w\n1774432800,2026/03/25 10:00:00.469,50\n1774432801,2026/03/25 10:00:01.501,60\n"
	_, err := new(Reader).Read(strings.NewReader(text), func(rows []csvlog.Record) error {
		if model := rows[0].Labels.Model; model != "" {
			return fmt.Errorf("a GPU is called %s", model)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestCellsBesideOneGPUOnlyAreRefused(t *testing.T) {
	const header = "timestamp,step,index,uuid,power.draw\n"
	const first = "7,0, GPU-a, 50.5 W\n"
	expectRefusal(t, header+polled(3, 1000, first+"1, GPU-b, 160.0 W", 0), Options{}, "lack a row's first or last cells")
	stampLast := strings.Repeat("0, 100.00 W\n1, 300.00 W, 2026/03/25 10:00:00\n", 3)
	expectRefusal(t, "index, power.draw [W], timestamp\n"+stampLast, Options{}, "lack a row's first or last cells")
	withRemark := "timestamp,index,power.draw,remark\n" + polled(3, 1000, "0,100,ok\n1,300,,ok\n2,300,,ok\n3,300,,ok", 0)
	expectRefusal(t, withRemark, Options{}, "lack a row's first or last cells")
	stampMoved := "power.draw,timestamp,index\n" + strings.Repeat("100,2026/03/25 10:00:00,0\n,1,300\n", 3)
	expectRefusal(t, stampMoved, Options{}, "lack a row's first or last cells")
	expectGPUs(t, header+polled(3, 1000, first+"12, loss, 0.5", 0), Options{}, 1)
	expectGPUs(t, strings.Repeat(withIndex+"1774432800,0,50\nindex,memory.used\n0,900\n", 2), Options{}, 1)
}

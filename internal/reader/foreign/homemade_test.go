package foreign

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"gputrack/internal/csvlog"
)

func columns(list string) Options { return Options{Columns: strings.Split(list, ",")} }

func TestADateLineGivesItsRoundATime(t *testing.T) {
	const header, rows = "index, power.draw [W]\n", "0, 60.00 W\n1, 70.00 W\n"
	const want = "03-25 10:00:00 0 NaN/60; 03-25 10:00:00 1 NaN/70; 03-25 10:01:00 0 NaN/60; 03-25 10:01:00 1 NaN/70"
	for _, dates := range [][2]string{
		{"Wed Mar 25 10:00:00 UTC 2026", "Wed 25 Mar 2026 10:01:00 AM CET"},
		{"2026-03-25T11:00:00+01:00", "2026-03-25T10:01:00,000000000+00:00"},
		{"1774432800", "1774432860.000"},
		{"=== 2026-03-25 10:00:00 ===", "Time: 25.03.2026 10:01:00"},
		{"# 03/25/26 10:00:00", `"20260325-100100",`},
	} {
		first, second := dates[0]+"\n", dates[1]+"\r\n"
		expectRead(t, first, first+header+rows+second+header+rows, Options{}, want)
		expectRead(t, first+" below the header", header+first+rows+"\n"+second+rows, Options{}, want)
		expectRead(t, first+" without a header", first+rows+second+rows, columns("index,power.draw"), want)
		expectRead(t, first+" taking turns", first+"60\n70\n"+second+"60\n70\n", Options{Columns: []string{"power.draw"}, GPUsPerRound: 2}, want)
	}
	const date = "Wed Mar 25 10:00:00 UTC 2026\n"
	const untimed = "untimed 0 NaN/60; untimed 1 NaN/70; untimed 0 NaN/60; untimed 1 NaN/70"
	expectRead(t, "dates around a run", date+header+rows+rows+date, Options{}, untimed)
	expectRead(t, "a date for each run", strings.Repeat(date+header+rows+rows, 2), Options{}, untimed+"; "+untimed)
	expectRead(t, "rows have their own", date+smiHeader+smiFirst+date+smiSecond, Options{}, smiRead)
	if _, _, err := readAll(strings.Repeat("03/04/26 10:00:00\n"+header+rows, 2), Options{}); err == nil || !strings.Contains(err.Error(), "--date-order") {
		t.Errorf("an ambiguous date gives %v", err)
	}
}

func TestDateLinesReachAcrossBlocks(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	text := []byte("index,memory.used,remark\n")
	for round := range 3000 {
		text = fmt.Appendln(text, 1774432800+round)
		for gpu := range 4 {
			text = fmt.Appendf(text, "%d,%d,%s\n", gpu, round, strings.Repeat("x", 90))
		}
	}
	var reader Reader
	rows := 0
	_, err := reader.Read(strings.NewReader(string(text)), func(r []csvlog.Record) error {
		if rows++; r[0].Time != (1774432800+int64(r[0].Value(csvlog.GPUMemory)))*1e6 {
			return fmt.Errorf("line %d has the time %d", r[0].Line, r[0].Time)
		}
		return nil
	})
	if err != nil || rows != 12_000 {
		t.Errorf("%d rows, %v", rows, err)
	}
}

func TestHeadersInOwnWords(t *testing.T) {
	const want = "03-25 10:00:00 0 1000/50; 03-25 10:00:10 0 2000/60"
	const rows = "2026-03-25 10:00:00,0,1000,50\n2026-03-25 10:00:10,0,2000,60\n"
	given := columns("timestamp,index,memory.used,power.draw")
	for _, header := range []string{"timestamp,gpu_id,mem_mb,power_w\n", "time,gpu,mem,pwr\n", "When,Card,VRAM (MB),Watts\n", "timestamp,index,mem,power.draw\n"} {
		expectRead(t, header, "my run\n"+header+rows+header+rows, given, want+"; "+want)
		expectRead(t, header+" from a spreadsheet", eachLine(strings.ReplaceAll(header+rows, ",", ";"), "", ";"), given, want)
	}
	for _, elapsed := range []string{"0.5", "00:01.5"} {
		expectRead(t, "a time of "+elapsed, "time,power.draw\n"+elapsed+",5\n", Options{}, "untimed  NaN/5")
	}
	if _, _, err := readAll(eachLine("timestamp,gpu_id,mem_mb,power_w\n"+rows, "", ",x"), given); !strings.Contains(fmt.Sprint(err), "header of 5 columns") {
		t.Errorf("too few --columns give %v", err)
	}
	expectRefusal(t, "2026/03/25 10:00:00, 50, 7\n", columns("-,-,power.draw,-"), "3 cells")
	expectRead(t, "a header further down", rows+"timestamp,gpu_id,mem_mb,power_w\n"+rows, given, want+"; "+want)
	for name, c := range map[string][2]string{
		"date and time":      {"Date,Time,index,memory.used,power.draw\n2026-03-25,10:00:00,0,1000,50\n2026-03-25,10:00:10,0,2000,60\n"},
		"a spreadsheet":      {"time;index;memory.used;power.draw;date\n10:00:00 AM;0;1000;50;25/03/2026\n10:00:10;0;2000;60;25.03.2026\n"},
		"time alone":         {"time,index,memory.used,power.draw\n" + rows},
		"dmon":               {" 20260325 10:00:00  0  50  44  -  1000\n 20260325 10:00:10  0  60  44  -  2000\n", "Date,Time,gpu,pwr,gtemp,mtemp,fb"},
		"blanks, units":      {"2026-03-25 10:00:00 0 1000 MiB 50 W\n2026-03-25 10:00:10 0 2000 MiB 60 W\n", "date,time,index,memory.used,-,power.draw,-"},
		"a stamp in blanks":  {strings.ReplaceAll(rows, ",", " "), "timestamp,index,memory.used,power.draw"},
		"date and timestamp": {"date,timestamp,index,memory.used,power.draw\n" + strings.ReplaceAll(rows, " ", ",")},
		"mixed names":        {rows, "timestamp,gpu,fb,power.draw"},
		"a skipped cell":     {strings.ReplaceAll(rows, ",0,", ",7,0,"), "timestamp,-,index,memory.used,power.draw"},
		"pmon":               {" 20260325 10:00:00 0 7 C 1000 50 my app\n 20260325 10:00:10 0 7 C 2000 60 b\n", "Date,Time,gpu,pid,type,fb,power.draw,command"},
	} {
		var options Options
		if c[1] != "" {
			options = columns(c[1])
		}
		expectRead(t, name, c[0], options, want)
	}
}

func TestWhatIsNotReadIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"n1  Wed Mar 25 10:00:00 2026  535.54\n[0] Tesla T4 | 45°C,  90 % |  4000 / 15360 MB | me(3990M)\n": "is gpustat's output",
		"#Entity   POWER   FBUSD\nID\nGPU 0     60.1    100\n":                                              "is DCGM's output",
		"# GPU  TMPTR  POWER\n    0     40   60.1\n":                                                        "is DCGM's output",
		"DCGM_FI_DEV_FB_USED{gpu=\"0\",UUID=\"GPU-1\"} 100\n":                                               "is DCGM's output",
		"timestamp,gpu_uuid,metric,value\n1774432800,GPU-1,DCGM_FI_DEV_FB_USED,100\n":                       "is DCGM's output",
		"\x1b[?1049h\x1b[1;1HEvery 2.0s: nvidia-smi\x1b[3;1H" + boxR390:                                     "is a capture of a terminal",
		"==============NVSMI LOG==============\n\nTimestamp : Wed Mar 25 10:00:00 2026\n":                   "nvidia-smi -q",
		"| N/A   50C    P0   100W / 300W |   4010MiB / 16160MiB |     90%      Default |\n":                 "a part of nvidia-smi's table",
		"\x1b[32m# gpu pwr\x1b[0m\n 0 50\n":                                                                 "colour codes",
		"{\"gpu\": 0, \"power\": 50}\n{\"gpu\": 0, \"power\": 60}\n":                                        "is JSON",
		"GPU 0 uses 100 MiB, at 50 W\nGPU 0 uses 200 MiB, at 60 W\n":                                        "else record with tracker",
		"timestamp, index, name, memory.total [MiB]\n2026/03/25 10:00:00, 0, T4, 15360 MiB\n":               "no header with a column of GPU memory in use",
		"timestamp,gpu_uuid,pid,mem_gb\n1774432800,GPU-1,7,1.5\n":                                           "memory is in MiB",
	} {
		if _, _, err := readAll(text, Options{}); !errors.Is(err, csvlog.ErrNoHeader) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

package box

import (
	"io"
	"strings"
	"testing"
)

// Package foreign tests whole tables of several drivers, up to the records that they give.
const table0 = `| NVIDIA-SMI 390.87                 Driver Version: 390.87                    |
|   0  Tesla V100          On   | 00000000:1A:00.0 Off |                    0 |
| 35%   50C    P0   100W / 300W |   4010MiB / 16160MiB |     90%      Default |
`

// translate gives a Reader one line at a time.
func translate(t *testing.T, text string) []string {
	lines := strings.SplitAfter(text, "\n")
	r := Find(nil, func() ([]byte, error) {
		if len(lines) == 0 {
			return nil, io.EOF
		}
		line := lines[0]
		lines = lines[1:]
		return []byte(line), nil
	}, false)
	if r == nil {
		return nil
	}
	csv, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.ReplaceAll(string(csv), "\t", ","), "\n")
}

func TestARowKeepsItsLineAndGetsItsDate(t *testing.T) {
	for date, want := range map[string]string{
		"Wed Mar  4 10:00:00 2026   ":       "2026-03-04 10:00:00.000000,",
		"== 2026-03-04T10:00:00-03:30 ==":   "2026-03-04T10:00:00-03:30,",
		"1772618400":                        "1772618400,",
		"03/04/2026 10:00:00":               "",
		"step 7 ended at 2026-03-04 9:00:1": "",
	} {
		lines := translate(t, "output\n"+date+"\n"+table0)
		want += "0,00000000:1A:00.0,Tesla V100,35,50,100,300,90,,4010,16160"
		if len(lines) != 6 || lines[4] != want || !strings.Contains(lines[2], "power.draw") {
			t.Errorf("below %q, the lines are %q", date, lines)
		}
	}
}

func TestTextWithoutABannerHasNoTable(t *testing.T) {
	const text = "NVIDIA-SMI has failed\n100W / 300W\n"
	if lines := translate(t, text); lines != nil || CountRows([]byte(text)) != 0 {
		t.Errorf("the lines are %q", lines)
	}
	if rows := CountRows([]byte(table0 + table0)); rows != 2 {
		t.Errorf("two tables have %d rows", rows)
	}
}

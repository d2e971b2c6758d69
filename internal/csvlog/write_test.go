package csvlog

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gputrack/internal/safetext"
)

func TestWrittenNumbers(t *testing.T) {
	for x, want := range map[float64]string{
		0: "0.0", 100: "100.0", 0.0004: "0.0", 0.0106: "0.011", 12.5: "12.5", 99.9996: "100.0", 1.05: "1.05",
		-3.25: "-3.250", 1e15: "1000000000000000.000", math.Inf(1): "", math.NaN(): "",
	} {
		var c cells
		if c.number(x); string(c.line) != want {
			t.Errorf("%v is written as %q, want %q", x, c.line, want)
		}
	}
}

func TestWrittenWorkIsRead(t *testing.T) {
	s := &SpanRows{End: noon, GPUUUID: "GPU-a", Work: Work{Done: 0.00025, Unit: "ns", At: noon.Add(-1500 * time.Millisecond)}}
	all, _, err := readAll(&Reader{}, logOf(s, &SpanRows{End: noon.Add(time.Second), GPUUUID: "GPU-a"}))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range slices.Concat(all...) {
		got = append(got, fmt.Sprint(r.Value(WorkDone), r.Labels.WorkUnit, r.Value(WorkAge)))
	}
	if want := []string{"0.00025ns1.5", "NaNNaN"}; !slices.Equal(got, want) {
		t.Errorf("the reports are %q, want %q", got, want)
	}
}

func FuzzWrittenTextIsOneHarmlessCell(f *testing.F) {
	for _, text := range []string{"", "python3", "a,b", `"`, "a\r\nb", "=1", " -2", "'+", "\x1b[m\xff", "\u202eé"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), MaxNameBytes)]
		var c cells
		c.text(text)
		line := append(c.line, ",1\n"...)
		got, err := csv.NewReader(bytes.NewReader(line)).Read()
		if err != nil || len(got) != 2 || got[0] != safetext.Cell(text) || bytes.Count(line, []byte("\n")) != 1 {
			t.Errorf("%q is written as %q and read as %q, %v", text, line, got, err)
		}
	})
}

func TestTextWithASeparatorIsWrittenInQuotes(t *testing.T) {
	for label, want := range map[string]string{
		"a b": `,a b,`,
		"a,b": `,"a,b",`,
		"a;b": `,"a;b",`,
		"é;b": `,"é;b",`,
		`a"b`: `,"a""b",`,
	} {
		row := NewWriter(nil).AppendSpan(nil, &SpanRows{End: noon, GPUUUID: "GPU-a", Label: label})
		if !bytes.Contains(row, []byte(want)) {
			t.Errorf("the label %q gives the row %s", label, row)
		}
	}
}

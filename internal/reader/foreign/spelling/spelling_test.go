package spelling

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gputrack/internal/csvlog"
)

// expect compares a result, or else looks for want in the error.
func expect(t *testing.T, cell string, got any, err error, want string) {
	t.Helper()
	if err == nil && fmt.Sprint(got) != want || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%q gives %v, %v; want %s", cell, got, err, want)
	}
}

func spell(s csvlog.Stamp) string {
	at := time.UnixMicro(s.Micros).UTC()
	if s.Offset == csvlog.NoZone {
		return at.Format("2006-01-02 15:04:05.999999")
	}
	return at.In(time.FixedZone("", int(s.Offset))).Format("2006-01-02 15:04:05.999999 -0700")
}

func TestStamp(t *testing.T) {
	for cell, want := range map[string]string{
		"3/25/2026 12:00:01 AM":           "2026-03-25 00:00:01",
		"3/25/2026 12:59 pm":              "2026-03-25 12:59:00",
		"3/25/2026 1:00:00\u202fPM":       "2026-03-25 13:00:00",
		"3/25/2026 11:00:00 AM":           "2026-03-25 11:00:00",
		"25/03/26 12:00:00,25":            "2026-03-25 12:00:00.25",
		"03.04.2026 10:00":                "2026-04-03 10:00:00",
		"04/04/2026 10:00":                "2026-04-04 10:00:00",
		"Wed Mar  4 10:00:00 CET 2026":    "2026-03-04 10:00:00",
		"Wed, 25 Mar 2026 10:00:00 +0530": "2026-03-25 10:00:00 +0530",
		"2026-03-25T10:00:00-03:30":       "2026-03-25 10:00:00 -0330",
		"2026-03-25T10:00:00+01":          "2026-03-25 10:00:00 +0100",
		"2026-03-25T10:00:00Z":            "2026-03-25 10:00:00 +0000",
		"20260325_100000.5":               "2026-03-25 10:00:00.5",
		"2026-03-25_10-00-00":             "2026-03-25 10:00:00",
		"25. 03. 2026 9:00":               "2026-03-25 09:00:00",
		"March 25, 2026 10:00":            "2026-03-25 10:00:00",
		"25/03/2026 24:30":                "not a date",
		"1.77443E+09":                     "a spreadsheet has rounded",
		"1774432800.000001":               "2026-03-25 10:00:00.000001 +0000",
		"1774432800250":                   "2026-03-25 10:00:00.25 +0000",
		"1774432800250000000":             "2026-03-25 10:00:00.25 +0000",
		"03/04/2026 10:00":                "--date-order",
		"43:37.1":                         "lost its date",
		"10:00:00":                        "has no date",
		"253370764800.000000":             "no Unix time",
		"45077.9":                         "no Unix time",
		"31/04/2026 10:00":                "not a date",
	} {
		stamp, err := new(Dialect).Stamp([]byte(cell))
		expect(t, cell, spell(stamp), err, want)
	}
	for order, want := range map[DateOrder]string{DayFirst: "2026-04-03 10:00:00", MonthFirst: "2026-03-04 10:00:00"} {
		stamp, err := (&Dialect{DateOrder: order}).Stamp([]byte("03/04/2026 10:00"))
		expect(t, fmt.Sprint("order ", order), spell(stamp), err, want)
	}
}

func TestOneMarkIsAmbiguousOnlyWhereItCouldGroupThousands(t *testing.T) {
	for cell, want := range map[string]string{
		"1,234": "--decimal", "12,345": "--decimal", "123,456": "--decimal", "999.999": "--decimal",
		"1234,567": "1234.567", "0,123": "0.123", ",123": "0.123", "123,45": "123.45", "123,4567": "123.4567",
	} {
		value, err := new(Dialect).Number([]byte(cell), "MiB")
		expect(t, cell, value, err, want)
	}
}

func TestNumber(t *testing.T) {
	for dialect, cases := range map[Dialect]map[string]string{
		{}: {
			" 50.25 W": "50.25", "50,25w": "50.25", "1.234,5": "1234.5", "1'234": "1234", "0,125": "0.125",
			"1234.567": "1234.567", "1,234E+03": "1234", "+5": "5", "-0": "0", "[N/A]": "NaN", "none": "NaN",
			"1.234": "--decimal", "1,234": "--decimal", "12 34": "not a number", "5 kW": "not a number",
			"-1": "negative", "100001": "too large", "NaN": "not a number",
		},
		{PointIsUsual: true}: {"1.234": "1.234", "1,234": "--decimal"},
		{Decimal: ','}:       {"1.234": "1234", "1,234": "1.234"},
		{Decimal: '.'}:       {"1.234": "1.234", "1,234": "1234"},
	} {
		for cell, want := range cases {
			value, err := dialect.Number([]byte(cell), "W")
			expect(t, cell, value, err, want)
		}
	}
	for cell, want := range map[string]string{"7.0": "7", "4,242": "4242", "7.5": "not a whole", "5e9": "not a whole"} {
		n, err := new(Dialect).Whole([]byte(cell))
		expect(t, cell, n, err, want)
	}
	for cell, want := range map[string]string{"Active": "true", "Not Active": "false", "TRUE": "true", "O": "neither"} {
		on, err := new(Dialect).Flag([]byte(cell))
		expect(t, cell, on, err, want)
	}
}

func TestLearn(t *testing.T) {
	cells := func(list string) (all [][]byte) {
		for cell := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == '|' }) {
			all = append(all, []byte(cell))
		}
		return all
	}
	for _, c := range []struct {
		numbers, stamps, unixTimes string
		want                       Dialect
	}{
		{numbers: "1.234|50,25", want: Dialect{Decimal: ','}},
		{numbers: "1,234|50.25", want: Dialect{Decimal: '.', PointIsUsual: true}},
		{numbers: "50.25|50,25", want: Dialect{}},
		{stamps: "12/03/26 10:00|13/03/26 10:00", want: Dialect{PointIsUsual: true, DateOrder: DayFirst}},
		{stamps: "03/13/26 10:00|13/03/26 10:00", want: Dialect{PointIsUsual: true}},
		{stamps: "03/04/26 11:00", unixTimes: "1772618400", want: Dialect{PointIsUsual: true, DateOrder: MonthFirst}},
	} {
		d := Dialect{PointIsUsual: true}
		d.Learn(cells(c.numbers), cells(c.stamps), cells(c.unixTimes))
		if d != c.want {
			t.Errorf("%+v teaches %+v", c, d)
		}
	}
}

func TestDateIn(t *testing.T) {
	for line, want := range map[string]string{
		"=== Time: 2026-03-25 10:00:00 ===": "2026-03-25 10:00:00",
		`"03/04/26 10:00:00",,`:             "03/04/26 10:00:00",
		"1774432800":                        "1774432800",
		"1774432800,5":                      "",
		"2026-03-25 10:00:00, 0, 50 W":      "",
		"step 1774432800":                   "",
	} {
		expect(t, line, string(DateIn([]byte(line))), nil, want)
	}
}

func TestNamedGPU(t *testing.T) {
	for message, want := range map[string]string{
		"Unable to determine the device handle for GPU3: 0000:1A:00.0: Unknown Error": "3/0000:1A:00.0",
		"Unable to determine the device handle for GPU0000:1B:00.0: GPU is lost":      "/0000:1B:00.0",
	} {
		index, busID := NamedGPU([]byte(message))
		expect(t, message, index+"/"+busID, nil, want)
	}
}

func TestMarksThatRepeatGroupThousands(t *testing.T) {
	for cell, want := range map[string]string{
		"1,234,567": "1.234567e+06", "1.234.567": "1.234567e+06", "1.234,5": "1234.5",
		"1,23,456": "not a number", "1234,567,890": "not a number", "1,234,56": "not a number", ",234,567": "not a number",
	} {
		value, err := new(Dialect).Number([]byte(cell), "MiB")
		expect(t, cell, value, err, want)
	}
}

func TestAUnixTimeThatIsNoNumberIsNotCalledOne(t *testing.T) {
	for _, cell := range []string{"17744x2800", "N/A"} {
		if _, err := new(Dialect).UnixTime([]byte(cell)); err != errNotTime {
			t.Errorf("%q gives %v, want %v", cell, err, errNotTime)
		}
	}
}

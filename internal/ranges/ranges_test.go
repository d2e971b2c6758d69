package ranges

import (
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for typed, want := range map[string]string{
		"0-3":                     "0 1 2 3",
		"7, 9 - 11,2-2":           "7 9 10 11 2",
		"0–1":                     "0 1",
		"12345678-1234,GPU-12,1-": "12345678-1234 GPU-12 1-",
	} {
		if got, err := Expand(strings.Split(typed, ",")); strings.Join(got, " ") != want || err != nil {
			t.Errorf("%s gives %q, %v", typed, got, err)
		}
	}
	if _, err := Expand([]string{"3-0"}); err == nil || !strings.Contains(err.Error(), "write 0-3") {
		t.Errorf("3-0 gives %v", err)
	}
}

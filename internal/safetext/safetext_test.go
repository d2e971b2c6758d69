package safetext

import "testing"

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct{ in, line, cell string }{
		{"python3", "python3", "python3"},
		{"a\r\nb\tc", "a  b c", "a  b c"},
		{"\x1b[2Jx\u009b", "\ufffd[2Jx\ufffd", "\ufffd[2Jx\ufffd"},
		{"bad\xff\u202e", "bad\ufffd\ufffd", "bad\ufffd\ufffd"},
		{"=1+1", "=1+1", "'=1+1"},
		{"\t@x", " @x", "' @x"},
		{"'-x", "'-x", "''-x"},
		{"'tis Ünï", "'tis Ünï", "'tis Ünï"},
	} {
		if got := Line(c.in); got != c.line {
			t.Errorf("Line(%q) = %q, want %q", c.in, got, c.line)
		}
		if got := Cell(c.in); got != c.cell {
			t.Errorf("Cell(%q) = %q, want %q", c.in, got, c.cell)
		}
		if got := FromCell(c.cell); got != c.line {
			t.Errorf("FromCell(%q) = %q, want %q", c.cell, got, c.line)
		}
	}
}

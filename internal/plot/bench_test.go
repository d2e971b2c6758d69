package plot

import (
	"bytes"
	"testing"
)

func BenchmarkWrite(b *testing.B) {
	for _, c := range []struct {
		name           string
		series, points int
		formats        []Format
	}{
		{"16", 16, 2048, []Format{PNG, SVG, PDF}},
		{"32", 32, 2048, []Format{PNG, SVG, PDF}},
		{"1024", 1024, 512, []Format{PNG, SVG, PDF}},
		{"16384", 16384, 512, []Format{PNG}},
	} {
		for _, format := range c.formats {
			b.Run(c.name+"-jagged-"+string(format), func(b *testing.B) {
				f := powerFigure(c.series, c.points, 36*hour, 1)
				var file bytes.Buffer
				b.ReportAllocs()
				for b.Loop() {
					file.Reset()
					if err := Write(&file, f, format, Size{}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(file.Len())/1024, "KiB/file")
			})
		}
	}
}

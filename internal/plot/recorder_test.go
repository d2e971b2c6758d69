package plot

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	vgrecorder "gonum.org/v1/plot/vg/recorder"
)

// A recorder is what a chart has painted.
type recorder struct {
	page   box
	labels []label
	points map[color.Color][]point // the corners of all that was filled or stroked
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func record(t failer, f Drawing, size Size) (chart, *recorder) {
	t.Helper()
	c, err := layOut(f, size)
	if err != nil {
		t.Fatalf("%v", err)
	}
	var tape vgrecorder.Canvas
	r := &recorder{page: c.page(), points: map[color.Color][]point{}}
	c.paint(canvas{&tape, r.page.bottom})

	// Nothing moves a canvas after turning it.
	type state struct {
		ink     color.Color
		origin  vg.Point
		upwards bool
	}
	var now state
	var saved []state
	place := func(p vg.Point) point {
		if now.upwards {
			p = vg.Point{X: -p.Y, Y: p.X}
		}
		return point{(now.origin.X + p.X).Points(), r.page.bottom - (now.origin.Y + p.Y).Points()}
	}
	trace := func(path vg.Path) {
		for _, step := range path {
			if step.Type != vg.CloseComp {
				r.points[now.ink] = append(r.points[now.ink], place(step.Pos))
			}
		}
	}
	for _, action := range tape.Actions {
		switch a := action.(type) {
		case *vgrecorder.Push:
			saved = append(saved, now)
		case *vgrecorder.Pop:
			now, saved = saved[len(saved)-1], saved[:len(saved)-1]
		case *vgrecorder.Translate:
			now.origin = now.origin.Add(a.Point)
		case *vgrecorder.Rotate:
			now.upwards = a.Angle == math.Pi/2
		case *vgrecorder.SetColor:
			now.ink = a.Color
		case *vgrecorder.Fill:
			trace(a.Path)
		case *vgrecorder.Stroke:
			trace(a.Path)
		case *vgrecorder.FillString:
			st := style{size: a.Size.Points(), bold: a.Font.Weight != 0}
			r.labels = append(r.labels, label{style: st, text: a.String, at: place(a.Point), upwards: now.upwards})
		}
	}
	return c, r
}

func (r *recorder) says(text string) bool {
	return slices.ContainsFunc(r.labels, func(l label) bool { return l.text == text })
}

// bounds runs from the top of the capitals to the foot of the descenders.
func (l label) bounds() box {
	length, above, below := l.width(l.text), capHeight*l.size, 0.2*l.size
	if l.upwards {
		return box{l.at.x - above, l.at.y - length, l.at.x + below, l.at.y}
	}
	return box{l.at.x, l.at.y - above, l.at.x + length, l.at.y + below}
}

// checkLegible fails on text that is tiny, clipped or on top of other text.
func (r *recorder) checkLegible(t failer) {
	t.Helper()
	for _, points := range r.points {
		for _, p := range points {
			if !(0 <= p.x && p.x <= r.page.right && 0 <= p.y && p.y <= r.page.bottom) {
				t.Fatalf("%v is off the page", p)
			}
		}
	}
	labels := r.labels
	bounds := make([]box, len(labels))
	for i, l := range labels {
		a := l.bounds()
		bounds[i] = a
		if l.size < 6 || a.left < 0 || a.top < 0 || a.right > r.page.right || a.bottom > r.page.bottom {
			t.Fatalf("%q at %v in %g pt is not legible on %v", l.text, a, l.size, r.page)
		}
		for j, b := range bounds[:i] {
			if a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom {
				t.Fatalf("%q at %v overlaps %q at %v", l.text, a, labels[j].text, b)
			}
		}
	}
}

package plot

import (
	"image"
	"image/color"
	"slices"
)

// A recorder keeps what a chart paints.
type recorder struct {
	page     box
	labels   []label
	ribbons  []ribbon
	boxes    map[color.RGBA][]box
	pictures []*image.Paletted
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func record(t failer, f *Figure, size Size) (chart, *recorder) {
	t.Helper()
	c, err := layOut(f, size)
	if err != nil {
		t.Fatalf("%v", err)
	}
	r := &recorder{page: c.page(), boxes: map[color.RGBA][]box{}}
	c.paint(r)
	return c, r
}

func (r *recorder) fill(ink color.RGBA, boxes ...box)  { r.boxes[ink] = append(r.boxes[ink], boxes...) }
func (r *recorder) ribbon(b ribbon)                    { r.ribbons = append(r.ribbons, b) }
func (r *recorder) text(l label)                       { r.labels = append(r.labels, l) }
func (r *recorder) picture(_ box, img *image.Paletted) { r.pictures = append(r.pictures, img) }
func (r *recorder) repeat(_ []box, draw func())        { draw() }

func (r *recorder) says(text string) bool {
	return slices.ContainsFunc(r.labels, func(l label) bool { return l.text == text })
}

// bounds runs from the top of the capitals to the foot of the descenders.
func (l label) bounds() box {
	length, above, below := l.width(l.text), capHeight*l.size, 0.2*l.size
	before, after := l.align*length, (1-l.align)*length
	if l.upwards {
		return box{l.at.x - above, l.at.y - after, l.at.x + below, l.at.y + before}
	}
	return box{l.at.x - before, l.at.y - above, l.at.x + after, l.at.y + below}
}

// checkLegible fails on text that is tiny, clipped or on top of other text.
func (r *recorder) checkLegible(t failer) {
	t.Helper()
	labels := slices.DeleteFunc(slices.Clone(r.labels), func(l label) bool { return l.text == "" })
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

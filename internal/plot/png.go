package plot

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"

	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
)

// A raster paints straight into a paletted image. gonum's own canvas takes
// seconds over jagged lines, and its four bytes a pixel are slow to encode.
type raster struct {
	img     *image.Paletted
	scale   float64 // pixels per point
	palette palette
	faces   map[style]font.Face

	spine, swept []extent // reused by sweep
}

func writePNG(w io.Writer, c chart, dpi float64) error {
	r := &raster{scale: dpi / inch, palette: newPalette(), faces: map[style]font.Face{}}
	r.img = image.NewPaletted(r.pixels(c.page()), nil)
	c.paint(r)
	r.img.Palette = r.palette.colours

	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	if err := encoder.Encode(&file, r.img); err != nil {
		return err
	}
	const headerEnd = 33 // the signature and the IHDR chunk
	_, err := w.Write(slices.Insert(file.Bytes(), headerEnd, resolutionChunk(dpi)...))
	return err
}

// resolutionChunk makes LaTeX and word processors paste the picture at its
// size, which image/png has no way to record.
func resolutionChunk(dpi float64) []byte {
	perMetre := uint32(math.Round(dpi / 0.0254))
	chunk := []byte("\x00\x00\x00\x09pHYs")
	chunk = binary.BigEndian.AppendUint32(chunk, perMetre)
	chunk = binary.BigEndian.AppendUint32(chunk, perMetre)
	chunk = append(chunk, 1) // the unit is the metre
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

func (r *raster) pixel(length float64) int { return int(math.Round(length * r.scale)) }

// pixels snaps b to whole pixels, so that rules are sharp and equally thick
// and boxes that touch still do.
func (r *raster) pixels(b box) image.Rectangle {
	snap := func(from, to float64) (int, int) {
		if math.Abs(to-from-hairline) < 1e-6 || math.Abs(to-from-heavyRule) < 1e-6 {
			return r.pixel(from), r.pixel(from) + max(r.pixel(to-from), 1)
		}
		return r.pixel(from), max(r.pixel(to), r.pixel(from)+1)
	}
	left, right := snap(b.left, b.right)
	top, bottom := snap(b.top, b.bottom)
	return image.Rect(left, top, right, bottom)
}

func (r *raster) row(area image.Rectangle, y int) []uint8 {
	return r.img.Pix[r.img.PixOffset(area.Min.X, y):][:area.Dx()]
}

func (r *raster) fill(ink color.RGBA, boxes ...box) {
	index := r.palette.index(ink, 0)
	for _, b := range boxes {
		area := r.pixels(b).Intersect(r.img.Rect)
		for y := area.Min.Y; y < area.Max.Y; y++ {
			row := r.row(area, y)
			for x := range row {
				row[x] = index
			}
		}
	}
}

func (r *raster) picture(b box, img *image.Paletted) {
	var indexes [256]uint8
	for i, c := range img.Palette {
		indexes[i] = r.palette.index(c.(color.RGBA), 0)
	}
	area := r.pixels(b)
	columns := make([]int, area.Dx())
	for x := range columns {
		columns[x] = (2*x + 1) * img.Rect.Dx() / (2 * area.Dx())
	}
	for y := range area.Dy() {
		source := img.Pix[(2*y+1)*img.Rect.Dy()/(2*area.Dy())*img.Stride:]
		row := r.row(area, area.Min.Y+y)
		for x, column := range columns {
			row[x] = indexes[source[column]]
		}
	}
}

func (r *raster) repeat(areas []box, draw func()) {
	draw()
	first := areas[0]
	source := r.pixels(first).Inset(-r.pixel(bleed))
	for _, b := range areas[1:] {
		shift := image.Pt(r.pixel(b.left-first.left), r.pixel(b.top-first.top))
		for y := source.Min.Y; y < source.Max.Y; y++ {
			copy(r.row(source.Add(shift), y+shift.Y), r.row(source, y))
		}
	}
}

func (r *raster) text(l label) {
	face, ok := r.faces[l.style]
	if !ok {
		typeface := l.face()
		face = typeface.FontFace(r.scale * inch)
		r.faces[l.style] = face
	}
	ink := r.palette.ink(l.ink)
	origin := image.Pt(r.pixel(l.at.x), r.pixel(l.at.y))
	along := -l.align * l.width(l.text)
	for _, char := range l.text {
		// A character that the font lacks comes back as a box, marked not ok.
		area, mask, corner, _, _ := face.Glyph(fixed.Point26_6{X: fixed.Int26_6(along * r.scale * 64)}, char)
		along += l.advance(char)
		alpha, ok := mask.(*image.Alpha)
		if !ok {
			continue
		}
		for y := range area.Dy() {
			for x, cover := range alpha.Pix[alpha.PixOffset(corner.X, corner.Y+y):][:area.Dx()] {
				at := area.Min.Add(image.Pt(x, y))
				if l.upwards {
					at = image.Pt(at.Y, -at.X-1)
				}
				if at = at.Add(origin); cover != 0 && at.In(r.img.Rect) {
					ink.blend(&r.img.Pix[r.img.PixOffset(at.X, at.Y)], float32(cover)/255)
				}
			}
		}
	}
}

package plot

import "image/color"

// A palette collects the at most 256 colours of a raster as they are used.
type palette struct {
	colours color.Palette
	inks    map[color.RGBA]*ink
}

func newPalette() palette {
	return palette{color.Palette{white}, map[color.RGBA]*ink{}}
}

// index finds a colour within tolerance of c, or adds c. Colours that may be
// approximate leave the last places to those that may not.
func (p *palette) index(c color.RGBA, tolerance int) uint8 {
	nearest, distance := 0, 1<<30
	for i, entry := range p.colours {
		e := entry.(color.RGBA)
		r, g, b := int(e.R)-int(c.R), int(e.G)-int(c.G), int(e.B)-int(c.B)
		if d := r*r + g*g + b*b; d < distance {
			nearest, distance = i, d
		}
	}
	places := 256
	if tolerance > 0 {
		places -= 16
	}
	if distance <= tolerance*tolerance || len(p.colours) >= places {
		return uint8(nearest)
	}
	p.colours = append(p.colours, c)
	return uint8(len(p.colours) - 1)
}

// coverLevels is the number of steps in which an edge is smoothed.
const coverLevels = 8

// An ink remembers what it makes of each colour that it partly covers.
type ink struct {
	palette *palette
	colour  color.RGBA
	solid   uint8
	mixes   [256][coverLevels]uint16 // an index plus one; zero until needed
}

func (p *palette) ink(c color.RGBA) *ink {
	if p.inks[c] == nil {
		p.inks[c] = &ink{palette: p, colour: c, solid: p.index(c, 0)}
	}
	return p.inks[c]
}

// blend covers a share of a pixel.
func (k *ink) blend(pixel *uint8, cover float32) {
	level := int(cover*coverLevels + 0.5)
	if level >= coverLevels {
		*pixel = k.solid
		return
	}
	mix := &k.mixes[*pixel][level]
	if *mix == 0 {
		under := k.palette.colours[*pixel].(color.RGBA)
		channel := func(under, over uint8) uint8 {
			return uint8((int(under)*(coverLevels-level) + int(over)*level) / coverLevels)
		}
		c := color.RGBA{channel(under.R, k.colour.R), channel(under.G, k.colour.G), channel(under.B, k.colour.B), 255}
		*mix = 1 + uint16(k.palette.index(c, 10))
	}
	*pixel = uint8(*mix - 1)
}

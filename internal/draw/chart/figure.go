// Package chart draws load, forecasts and replica counts, as PNG or SVG.
package chart

import (
	"bytes"
	"image/color"
	"io"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The colours, which people with red-green colour blindness can tell apart.
var (
	Blue      = color.NRGBA{0x0b, 0x6b, 0xcb, 0xff}
	PaleBlue  = color.NRGBA{0x0b, 0x6b, 0xcb, 0x30}
	Orange    = color.NRGBA{0xe0, 0x8a, 0x00, 0xff}
	Purple    = color.NRGBA{0x8e, 0x5b, 0xb5, 0xff}
	Red       = color.NRGBA{0xd1, 0x1f, 0x3a, 0xff}
	PaleRed   = color.NRGBA{0xe8, 0x6a, 0x7c, 0xff}
	Grey      = color.NRGBA{0x5b, 0x66, 0x73, 0xff}
	PaleGrey  = color.NRGBA{0xd5, 0xdb, 0xe2, 0xff}
	ink       = color.NRGBA{0x1b, 0x24, 0x30, 0xff}
	gridColor = color.NRGBA{0xea, 0xed, 0xf1, 0xff}
)

const (
	width  vg.Length = 720
	margin vg.Length = 14
	// The heights of the lines above the panels.
	titleHeight, subtitleHeight, legendHeight, headingHeight vg.Length = 22, 18, 20, 17
)

// A Figure is rows of panels under one legend.
type Figure struct {
	Title, Subtitle string
	Rows            [][]Panel
	// RowHeight is in points. Zero means 170.
	RowHeight float64
}

// A Panel is a Timeline, an XY or a Scatter.
type Panel interface {
	heading() string
	keys() []key
	plot() *plot.Plot
}

// A key is an entry of the legend.
type key struct {
	name  string
	color color.Color
	shape Shape
}

// WritePNG draws the figure 1,920 pixels wide.
func (f Figure) WritePNG(out io.Writer) error {
	canvas := vgimg.NewWith(vgimg.UseWH(width, f.height()), vgimg.UseDPI(192))
	f.draw(draw.New(canvas))
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(out)
	return err
}

// WriteSVG draws the figure as a document that refers to nothing else.
func (f Figure) WriteSVG(out io.Writer) error {
	canvas := vgsvg.New(width, f.height())
	f.draw(draw.New(canvas))
	var svg bytes.Buffer
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	// Few machines have the font that the text was measured in. These have the same metrics.
	_, err := out.Write(bytes.ReplaceAll(svg.Bytes(), []byte("font-family:Liberation Sans"), []byte("font-family:Liberation Sans,Arial,Helvetica,sans-serif")))
	return err
}

func (f Figure) rowHeight() vg.Length {
	if f.RowHeight > 0 {
		return vg.Length(f.RowHeight)
	}
	return 170
}

func (f Figure) height() vg.Length {
	height := margin + legendHeight + vg.Length(len(f.Rows))*f.rowHeight()
	if f.Title != "" {
		height += titleHeight
	}
	if f.Subtitle != "" {
		height += subtitleHeight
	}
	return height
}

func (f Figure) draw(c draw.Canvas) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	top := c.Max.Y - margin
	if f.Title != "" {
		c.FillText(style(16, ink), vg.Point{X: margin, Y: top}, f.Title)
		top -= titleHeight
	}
	if f.Subtitle != "" {
		c.FillText(style(10.5, Grey), vg.Point{X: margin, Y: top}, f.Subtitle)
		top -= subtitleHeight
	}
	f.drawLegend(c, top)
	top -= legendHeight
	for _, row := range f.Rows {
		pitch := (width - margin) / vg.Length(len(row))
		for i, panel := range row {
			left := margin + vg.Length(i)*pitch
			c.FillText(style(11.5, ink), vg.Point{X: left, Y: top}, panel.heading())
			panel.plot().Draw(draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{
				Min: vg.Point{X: left, Y: top - f.rowHeight() + margin},
				Max: vg.Point{X: left + pitch - margin, Y: top - headingHeight},
			}})
		}
		top -= f.rowHeight()
	}
}

func (f Figure) drawLegend(c draw.Canvas, top vg.Length) {
	const swatch, gap vg.Length = 16, 5
	label, left, middle := style(10, ink), margin, top-6
	var keys []key
	for _, panel := range slices.Concat(f.Rows...) {
		for _, k := range panel.keys() {
			if k.name != "" && !slices.ContainsFunc(keys, func(other key) bool { return other.name == k.name }) {
				keys = append(keys, k)
			}
		}
	}
	for _, filled := range []bool{true, false} {
		for _, k := range keys {
			if k.shape.filled() == filled {
				c.StrokeLine2(k.shape.stroke(k.color), left, middle, left+swatch, middle)
				c.FillText(label, vg.Point{X: left + swatch + gap, Y: top}, k.name)
				left += swatch + label.Width(k.name) + 4*gap
			}
		}
	}
}

// style is for text that hangs from its top left corner.
func style(size vg.Length, c color.Color) text.Style {
	return text.Style{
		Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		YAlign: text.YTop, Handler: plot.DefaultTextHandler,
	}
}

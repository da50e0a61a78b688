// Package qrcode makes QR codes, and draws them in SVG.
package qrcode

import (
	"fmt"
	"image"
	"image/color"
	"strings"

	"github.com/boombuler/barcode/qr"
)

// QuietZone is the margin that the standard asks for, in modules.
const QuietZone = 4

// How much damage a code survives.
const (
	Low    = qr.L
	Medium = qr.M
)

// Code is a square of modules.
type Code struct{ modules image.Image }

// Encode makes the smallest code that holds a text.
func Encode(text string, level qr.ErrorCorrectionLevel) (Code, error) {
	modules, err := qr.Encode(text, level, qr.Auto)
	return Code{modules}, err
}

// Size is its side, without the quiet zone.
func (c Code) Size() int { return c.modules.Bounds().Dx() }

// Dark is false outside the code.
func (c Code) Dark(x, y int) bool {
	return image.Pt(x, y).In(c.modules.Bounds()) && c.modules.At(x, y) == color.Black
}

// Pixels is its side with the quiet zone, at a module's size.
func (c Code) Pixels(moduleSize int) int { return (c.Size() + 2*QuietZone) * moduleSize }

// SVG is a whole picture of it.
func (c Code) SVG(moduleSize int) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[1]d"><rect width="%[1]d" height="%[1]d" fill="#fff"/>%[2]s</svg>`,
		c.Pixels(moduleSize), c.Path(moduleSize))
}

// Path is an element that draws each run of dark modules as a line. Squares would not fit in a device's reply.
func (c Code) Path(moduleSize int) string {
	var path strings.Builder
	for y := range c.Size() {
		fmt.Fprintf(&path, "M%d %d", QuietZone*moduleSize, (QuietZone+y)*moduleSize+moduleSize/2)
		for x, start := 1, 0; x <= c.Size(); x++ {
			if dark := c.Dark(start, y); c.Dark(x, y) != dark {
				if dark {
					fmt.Fprintf(&path, "h%d", (x-start)*moduleSize)
				} else {
					fmt.Fprintf(&path, "m%d 0", (x-start)*moduleSize)
				}
				start = x
			}
		}
	}
	return fmt.Sprintf(`<path stroke="#000" stroke-width="%d" shape-rendering="crispEdges" d="%s"/>`, moduleSize, path.String())
}

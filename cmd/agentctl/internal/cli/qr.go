package cli

import (
	"strings"

	qr "github.com/piglig/go-qr"
)

const (
	// quietZone is the margin that the standard asks for, in modules.
	quietZone = 4
	// blackOnWhite uses the fixed part of the palette, which themes leave alone.
	blackOnWhite = "\x1b[38;5;16;48;5;231m"
	resetColours = "\x1b[0m"
)

// DrawQR draws two rows of modules on each line. With colour it is dark on light in any terminal.
func DrawQR(text string, colour bool) (string, error) {
	code, err := qr.EncodeText(text, qr.Low)
	if err != nil {
		return "", err
	}
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var drawing strings.Builder
	for y := -quietZone; y < code.Size()+quietZone; y += 2 {
		var line string
		for x := -quietZone; x < code.Size()+quietZone; x++ {
			line += blocks[[2]bool{code.Module(x, y), code.Module(x, y+1)}]
		}
		if colour {
			line = blackOnWhite + line + resetColours
		}
		drawing.WriteString(line + "\n")
	}
	return drawing.String(), nil
}

package cli

import (
	"strings"

	"agentcontroller/shared/model/qrcode"
)

const (
	// blackOnWhite uses the fixed part of the palette, which themes leave alone.
	blackOnWhite = "\x1b[38;5;16;48;5;231m"
	resetColours = "\x1b[0m"
)

// DrawQR draws two rows of modules on each line. With colour it is dark on light in any terminal.
func DrawQR(text string, colour bool) (string, error) {
	code, err := qrcode.Encode(text, qrcode.Low)
	if err != nil {
		return "", err
	}
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var drawing strings.Builder
	for y := -qrcode.QuietZone; y < code.Size()+qrcode.QuietZone; y += 2 {
		var line string
		for x := -qrcode.QuietZone; x < code.Size()+qrcode.QuietZone; x++ {
			line += blocks[[2]bool{code.Dark(x, y), code.Dark(x, y+1)}]
		}
		if colour {
			line = blackOnWhite + line + resetColours
		}
		drawing.WriteString(line + "\n")
	}
	return drawing.String(), nil
}

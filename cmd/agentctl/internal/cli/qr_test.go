package cli

import (
	"image"
	"image/color"
	"strings"
	"testing"

	"github.com/makiuchi-d/gozxing"
	"github.com/makiuchi-d/gozxing/qrcode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// screen shows a drawing as a terminal with this theme would.
func screen(drawing string, dark bool) image.Image {
	const scale = 4
	var rows [][]bool
	for line := range strings.Lines(drawing) {
		cells, coloured := strings.CutPrefix(strings.TrimSuffix(line, "\x1b[0m\n"), "\x1b[38;5;16;48;5;231m")
		var upper, lower []bool
		for _, cell := range strings.TrimSuffix(cells, "\n") {
			inkIsBlack := coloured || !dark
			upper, lower = append(upper, strings.ContainsRune("▀█", cell) == inkIsBlack), append(lower, strings.ContainsRune("▄█", cell) == inkIsBlack)
		}
		rows = append(rows, upper, lower)
	}
	picture := image.NewGray(image.Rect(0, 0, len(rows[0])*scale, len(rows)*scale))
	for y := range picture.Rect.Dy() {
		for x := range picture.Rect.Dx() {
			if !rows[y/scale][x/scale] {
				picture.Set(x, y, color.White)
			}
		}
	}
	return picture
}

func TestTheQRCodeScansOnLightAndDarkTerminals(t *testing.T) {
	const link = "https://laptop.tail1234.ts.net/#/sign-in?code=ABCDE-FGHJK-LMNPQ-RSTUV&next=latest"
	for _, terminal := range []struct{ colour, dark bool }{{true, true}, {true, false}, {false, false}} {
		drawing, err := DrawQR(link, terminal.colour)
		require.NoError(t, err)
		bitmap, err := gozxing.NewBinaryBitmapFromImage(screen(drawing, terminal.dark))
		require.NoError(t, err)
		scanned, err := qrcode.NewQRCodeReader().Decode(bitmap, nil)
		require.NoError(t, err, terminal)
		assert.Equal(t, link, scanned.GetText())
		assert.Less(t, strings.Count(drawing, "\n"), 24, "it fits a small window with its link")
	}
}

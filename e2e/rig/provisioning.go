package rig

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"image"
	"image/draw"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/makiuchi-d/gozxing"
	"github.com/makiuchi-d/gozxing/qrcode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ScanLabel paints the label's path, and reads it with a decoder that shares nothing with our encoder.
func ScanLabel(t *testing.T, svg string) (link, title string) {
	var label struct {
		Width  int    `xml:"width,attr"`
		Height int    `xml:"height,attr"`
		Title  string `xml:"title"`
		Path   struct {
			Pen   int    `xml:"stroke-width,attr"`
			Moves string `xml:"d,attr"`
		} `xml:"path"`
	}
	require.NoError(t, xml.Unmarshal([]byte(svg), &label))
	assert.True(t, label.Width >= 560 && label.Height >= 160)
	assert.Equal(t, 1, strings.Count(svg, "</svg>"))
	paper := image.NewGray(image.Rect(0, 0, label.Width, label.Height))
	at := image.Point{}
	draw.Draw(paper, paper.Rect, image.White, at, draw.Src)
	for _, move := range regexp.MustCompile(`([Mmh])(\d+) ?(\d*)`).FindAllStringSubmatch(label.Path.Moves, -1) {
		x, _ := strconv.Atoi(move[2])
		y, _ := strconv.Atoi(move[3])
		switch move[1] {
		case "M":
			at = image.Point{}
		case "h":
			draw.Draw(paper, image.Rect(at.X, at.Y-label.Path.Pen/2, at.X+x, at.Y+label.Path.Pen/2), image.Black, at, draw.Src)
		}
		at = at.Add(image.Pt(x, y))
	}
	bitmap, err := gozxing.NewBinaryBitmapFromImage(paper)
	require.NoError(t, err)
	read, err := qrcode.NewQRCodeReader().Decode(bitmap, map[gozxing.DecodeHintType]any{gozxing.DecodeHintType_PURE_BARCODE: true})
	require.NoError(t, err)
	assert.Contains(t, []any{"M", "Q", "H"}, read.GetResultMetadata()[gozxing.ResultMetadataType_ERROR_CORRECTION_LEVEL])
	return read.GetText(), label.Title
}

// Update takes the unit through the update that it is told to install, and returns the image.
func (c Caller) Update(from, to string) string {
	c.T.Helper()
	require.Equal(c.T, to, c.ToldToInstall())
	manifest := c.Get("/v1/device/firmware").Get("manifest")
	image := CallerAt(c.T, manifest.Get("url").String()).Get("").Is(200).Body
	require.Equal(c.T, manifest.Get("sha256").String(), fmt.Sprintf("%x", sha256.Sum256([]byte(image))))
	c.ReportUpdate("installing", from, to)
	c.ReportUpdate("verified", to, to)
	return image
}

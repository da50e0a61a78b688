package factory

import (
	"encoding/xml"
	"fmt"
	"strings"

	qr "github.com/piglig/go-qr"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/protocol/clip"
)

// Measures of a label, in pixels unless named otherwise.
const (
	moduleSize    = 4
	marginModules = 4
	textWidth     = 400
	leastHeight   = 160
	nameLength    = 40
)

// Label is what leads a person to the page that claims a unit.
type Label struct {
	ClaimURL string `json:"claimUrl"`
	Filename string `json:"claimLabelFilename"`
	SVG      string `json:"claimLabelSvg,omitempty" doc:"Left out of a device's own reply when it would not fit."`
}

// NewLabel draws the claim link's QR code beside the unit's name, code and id.
func NewLabel(unit device.Device, code, gatewayURL string) (Label, error) {
	link := gatewayURL + "/claim?device=" + unit.ID + "&code=" + code
	symbol, err := qr.EncodeText(link, qr.Medium)
	if err != nil {
		return Label{}, err
	}
	side := max((symbol.Size()+2*marginModules)*moduleSize, leastHeight)
	name, _ := clip.Line(unit.Label, nameLength)
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d">
<title>%[3]s</title>
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
<path stroke="#000" stroke-width="%[4]d" shape-rendering="crispEdges" d="%[5]s"/>
<g font-family="monospace" transform="translate(%[2]d %[6]d)">
<text y="-40" font-size="16">%[7]s</text>
<text y="10" font-size="40" font-weight="bold">%[8]s</text>
<text y="46" font-size="14">%[9]s</text>
</g>
</svg>
`, side+textWidth, side, xmlText(unit.Label), moduleSize, strokes(symbol), side/2, xmlText(name), code, unit.ID)
	return Label{ClaimURL: link, Filename: unit.ID + ".claim-label.svg", SVG: svg}, nil
}

// strokes draws each run of dark modules as a line. Squares would not fit in a device's reply.
func strokes(symbol *qr.QrCode) string {
	var path strings.Builder
	for y := range symbol.Size() {
		fmt.Fprintf(&path, "M%d %d", marginModules*moduleSize, (marginModules+y)*moduleSize+moduleSize/2)
		for x, start := 1, 0; x <= symbol.Size(); x++ {
			if dark := symbol.Module(start, y); symbol.Module(x, y) != dark {
				if dark {
					fmt.Fprintf(&path, "h%d", (x-start)*moduleSize)
				} else {
					fmt.Fprintf(&path, "m%d 0", (x-start)*moduleSize)
				}
				start = x
			}
		}
	}
	return path.String()
}

func xmlText(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}

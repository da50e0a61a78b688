package factory

import (
	"encoding/xml"
	"fmt"
	"strings"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/qrcode"
	"agentcontroller/shared/protocol/clip"
)

// Measures of a label, in pixels unless named otherwise.
const (
	moduleSize  = 4
	textWidth   = 400
	leastHeight = 160
	nameLength  = 40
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
	symbol, err := qrcode.Encode(link, qrcode.Medium)
	if err != nil {
		return Label{}, err
	}
	side := max(symbol.Pixels(moduleSize), leastHeight)
	name, _ := clip.Line(unit.Label, nameLength)
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d">
<title>%[3]s</title>
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
%[4]s
<g font-family="monospace" transform="translate(%[2]d %[5]d)">
<text y="-40" font-size="16">%[6]s</text>
<text y="10" font-size="40" font-weight="bold">%[7]s</text>
<text y="46" font-size="14">%[8]s</text>
</g>
</svg>
`, side+textWidth, side, xmlText(unit.Label), symbol.Path(moduleSize), side/2, xmlText(name), code, unit.ID)
	return Label{ClaimURL: link, Filename: unit.ID + ".claim-label.svg", SVG: svg}, nil
}

func xmlText(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}

// Package board describes the hardware that a controller can be.
package board

import (
	"strings"

	"agentcontroller/shared/wire"
)

// Default is the board that is meant when none is named.
const Default = "e213-esp32-s3r8"

// Board is a hardware model. Its id is also what firmware releases are matched by.
type Board struct {
	ID          string      `json:"id"`
	Label       string      `json:"label"`
	Vendor      wire.String `json:"vendor"`
	FirmwareEnv wire.String `json:"firmwareEnv" doc:"The build environment of the reference firmware."`
	FirmwareDir wire.String `json:"firmwareDir" doc:"The project of ours that drives this board, if there is one."`
	Display     *Display    `json:"display"`
	Input       *Input      `json:"input"`
	Audio       *Audio      `json:"audio"`
	Camera      bool        `json:"camera"`
	Maturity    string      `json:"maturity" enum:"complete,bring-up,scaffold,unknown" doc:"Of the reference firmware on this board."`
}

// Display is a panel, as its maker measures it.
type Display struct {
	Kind   string `json:"kind" enum:"epaper,ips,amoled,tft"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	Colors int    `json:"colors"`
}

// Input is how a board is operated.
type Input struct {
	Touch bool `json:"touch"`
	Keys  int  `json:"keys"`
}

// Audio is what a board hears and says with.
type Audio struct {
	Microphone bool `json:"microphone"`
	Speaker    bool `json:"speaker"`
}

// Known lists the boards, the default first.
func Known() []Board {
	const rgb565, esp32 = 65536, "firmware/esp32"
	return []Board{
		{
			ID: Default, Label: `CrowPanel 2.13" e-paper`, Vendor: "Elecrow", FirmwareEnv: "crowpanel-esp32-213-epaper-secure", FirmwareDir: esp32,
			Display: &Display{"epaper", 122, 250, 2}, Input: &Input{Keys: 5}, Audio: &Audio{}, Maturity: "complete",
		},
		{
			ID: "ips28-esp32-s3r8", Label: `Hosyond 2.8" touch`, Vendor: "Hosyond / LCDWIKI", FirmwareEnv: "hosyond-es3c28p-controller", FirmwareDir: esp32,
			Display: &Display{"ips", 240, 320, rgb565}, Input: &Input{Touch: true, Keys: 1}, Audio: &Audio{true, true}, Maturity: "bring-up",
		},
		{
			ID: "amoled175-esp32-s3r8", Label: `Waveshare 1.75" round`, Vendor: "Waveshare", FirmwareEnv: "waveshare-amoled-175c",
			Display: &Display{"amoled", 466, 466, rgb565}, Input: &Input{Touch: true, Keys: 2}, Audio: &Audio{true, true}, Maturity: "scaffold",
		},
		{
			ID: "vision-master-t190", Label: "Vision Master T190", Vendor: "Heltec", FirmwareEnv: "vision-master-t190",
			Display: &Display{"tft", 170, 320, rgb565}, Input: &Input{Keys: 1}, Audio: &Audio{}, Maturity: "scaffold",
		},
	}
}

// Describe finds a board by its id in any case. An unknown id is a board too, of which nothing else is known.
func Describe(id string) Board {
	for _, known := range Known() {
		if strings.EqualFold(known.ID, id) {
			return known
		}
	}
	return Board{ID: id, Label: id, Maturity: "unknown"}
}

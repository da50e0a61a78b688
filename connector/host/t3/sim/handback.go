package sim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

var (
	handBackWord = lazy.Regexp(`(SEND|NOTIFY|JOB): *(\S.*)`)
	jobNews      = lazy.Regexp(`^Your job (\S+) `)
)

// handBackFor reads an errand of one call from a prompt.
func handBackFor(prompt string) Errand {
	if news := jobNews().FindStringSubmatch(prompt); news != nil {
		return Errand{Tool: "job_status", Input: news[1]}
	}
	if word := handBackWord().FindStringSubmatch(prompt); word != nil {
		return Errand{Tool: map[string]string{"SEND": "send_file", "NOTIFY": "notify", "JOB": "job_start"}[word[1]], Input: strings.TrimSpace(word[2])}
	}
	return Errand{}
}

func (e Errand) handBack(use useTool) string {
	outcome := use(e.Tool, map[string]fields{
		"send_file": {"path": e.Input}, "notify": {"text": e.Input, "deliveryKey": e.Input}, "job_start": {"command": e.Input}, "job_status": {"jobId": e.Input},
	}[e.Tool])
	return strings.TrimSpace(
		fmt.Sprintf("I called `%s`: %s. %s", e.Tool, cmp.Or(outcome.Get("job.state").Str, outcome.Get("status").Str), outcome.Get("message")),
	)
}

// Workspace is the project's folder. It is real, so that files can be sent from it and jobs can run in it.
func Workspace(baseDir string) string {
	folder, _ := filepath.Abs(filepath.Join(baseDir, "workspace")) // it fails only with no working folder
	return folder
}

// furnish makes the folder, with something to send.
func furnish(folder string) error {
	if err := os.Mkdir(folder, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	}
	chart := image.NewRGBA(image.Rect(0, 0, 480, 240))
	draw.Draw(chart, chart.Rect, image.White, image.Point{}, draw.Src)
	for i, height := range []int{200, 150, 110, 60, 30} {
		draw.Draw(chart, image.Rect(30+i*88, 220-height, 98+i*88, 220), image.NewUniform(color.RGBA{R: 70, G: 110, B: 200, A: 255}), image.Point{}, draw.Src)
	}
	var picture bytes.Buffer
	return errors.Join(
		png.Encode(&picture, chart),
		os.WriteFile(filepath.Join(folder, "chart.png"), picture.Bytes(), 0o600),
		os.WriteFile(filepath.Join(folder, "notes.md"), []byte("# Simulated project\n\nNothing here is real work.\n"), 0o600))
}

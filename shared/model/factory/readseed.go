package factory

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// ReadSeed returns a seed's values by key. It takes the file as a spreadsheet may have saved it again.
func ReadSeed(text string) (map[string]string, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, errors.New("it is not UTF-8 text. Save it as CSV in UTF-8")
	}
	text = strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n").Replace(text)
	for _, separator := range ",;\t" {
		rows := csv.NewReader(strings.NewReader(text))
		rows.Comma = separator
		rows.Comment = '#'
		rows.FieldsPerRecord = -1
		if key, value, found := findHeader(rows); found {
			return readValues(rows, key, value)
		}
	}
	return nil, errors.New("no line names the columns key and value, with commas, semicolons or tabs between them")
}

// findHeader reads up to the line that names the columns, and returns the places of the two that matter.
func findHeader(rows *csv.Reader) (key, value int, found bool) {
	for {
		row, err := rows.Read()
		if err != nil {
			return 0, 0, false
		}
		for i, name := range row {
			row[i] = strings.ToLower(strings.TrimSpace(name))
		}
		key = slices.Index(row, "key")
		value = slices.Index(row, "value")
		if key >= 0 && value >= 0 {
			return key, value, true
		}
	}
}

func readValues(rows *csv.Reader, key, value int) (map[string]string, error) {
	seed := map[string]string{}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(row) > max(key, value) {
			seed[strings.ToLower(strings.TrimSpace(row[key]))] = strings.TrimSpace(row[value])
		}
	}
	for _, needed := range []string{"dev_id", "dev_secret"} {
		if seed[needed] == "" {
			return nil, fmt.Errorf("it has no value for the key %s", needed)
		}
	}
	return seed, nil
}

// Command generate rewrites the files that follow from the route declarations, the settings and the limits.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"agentcontroller/infra/openapi"
)

func main() {
	files, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns each file as it should be. In most, only the parts between marker lines are generated.
func generate(root string) (map[string]string, error) {
	document, err := json.MarshalIndent(openapi.Document(), "", "  ")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"docs/openapi.json": string(document) + "\n"}
	// Each file's generated parts, in order.
	for path, parts := range map[string][]string{
		"template.yaml":              {parameters(), conditions(), variables(), gatewayPaths()},
		"docs/reference/api.md":      {routeTables()},
		"docs/reference/settings.md": {settingsTable()},
		"docs/reference/limits.md":   {limitTables()},
	} {
		current, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			return nil, err
		}
		rest := string(current)
		for _, part := range parts {
			from := strings.Index(rest, "begin generated")
			to := strings.Index(rest, "end generated")
			if from < 0 || to < from {
				return nil, fmt.Errorf("%s has lost its marker lines", path)
			}
			files[path] += rest[:from+strings.Index(rest[from:], "\n")+1] + part + rest[strings.LastIndex(rest[:to], "\n")+1:to+1]
			rest = rest[to+1:]
		}
		files[path] += rest
	}
	return files, nil
}

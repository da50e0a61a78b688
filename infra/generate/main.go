// Command generate rewrites the files that follow from the route declarations and the settings.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"agentcontroller/infra/catalog"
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
		"template.yaml":         {parameters(), conditions(), variables(), gatewayPaths()},
		"docs/api.md":           {routeTables()},
		"docs/configuration.md": {settingsTable()},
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

func capitalised(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func routeTables() (out string) {
	for _, function := range catalog.HTTP() {
		out += "\n### " + capitalised(function.Name) + "\n\n| Route | Does | Caller | Rate class | Success |\n|---|---|---|---|---|\n"
		for _, route := range function.Routes {
			caller := string(route.Caller)
			summary := route.Summary
			statuses := fmt.Sprint(route.Status())
			if len(route.Scopes) > 0 {
				caller += ": " + either(route.Scopes)
			}
			if route.Paged {
				summary += " (paged)"
			}
			if len(route.Statuses) > 1 {
				statuses = either(route.Statuses)
			}
			out += fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n", route.Pattern, summary, caller, route.Rate, statuses)
		}
	}
	return out + "\n"
}

func either[T any](values []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", " or ")
}

package sim

import "fmt"

// What both protocols show alike.

var modelSelection = fields{"instanceId": "simulated", "model": "scripted"}

var questions = []fields{{
	"id": "db", "header": "Database", "question": "Which database?",
	"options": []fields{{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server"}},
}}

func projects() []fields {
	const createdAt = "2026-01-01T00:00:00.000Z"
	return []fields{{
		"id": projectID, "title": "Simulated project", "workspaceRoot": "/simulated", "defaultModelSelection": modelSelection,
		"scripts": []any{}, "createdAt": createdAt, "updatedAt": createdAt,
	}}
}

func threadSettings(t *Thread) fields {
	return fields{
		"id": t.ID, "projectId": projectID, "title": t.Title, "modelSelection": modelSelection, "runtimeMode": t.Mode,
		"interactionMode": "default", "branch": nil, "worktreePath": nil,
		"createdAt": t.CreatedAt, "updatedAt": t.updatedAt, "archivedAt": orNull(t.ArchivedAt), "deletedAt": nil,
	}
}

func runID(t Turn) string {
	if t.Number == 0 {
		return ""
	}
	return fmt.Sprintf("run:%s:ordinal:%d", t.ThreadID, t.Number)
}

func replyID(t Turn) string { return "assistant:" + runID(t) }

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func event(eventType string, payload fields) fields {
	return fields{"type": eventType, "payload": payload}
}

func each[T any](items []T, show func(T) fields) []fields {
	shown := make([]fields, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

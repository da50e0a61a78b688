package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The turn that TOUR plays, and the plan that any turn in plan mode proposes.

const (
	tourStepEvery = 500 * time.Millisecond
	tourWordEvery = 30 * time.Millisecond
)

// tourPlan is each item of the agent's list, and the steps that it takes.
var tourPlan = []struct {
	todo  string
	steps []Step
}{
	{"Find where uploads fail", []Step{
		{Kind: ranCommand, Text: `rg -n "fetch\(" src`, Output: "src/upload.ts:2:  const response = await fetch(url, { method: \"PUT\", body: file });\n"},
		{Kind: ranCommand, Text: "git log --oneline -5 -- src/upload.ts", Output: "4f2a91c Return the ETag of an upload\n0b7d3e8 Upload files with PUT\n"},
	}},
	{"Retry with backoff", []Step{{Kind: changedFile, Text: "src/retry.ts"}, {Kind: changedFile, Text: "src/upload.ts"}}},
	{"Run the tests", []Step{{Kind: ranCommand, Text: "npm test -- upload", Output: testOutput}}},
}

const testOutput = `upload (simulated)
  ✓ returns the ETag
  ✓ fails at once on a 403
  ✓ tries again after a 503

3 passing
`

var tourDiffs = map[string]string{
	"src/retry.ts": `diff --git a/src/retry.ts b/src/retry.ts
new file mode 100644
--- /dev/null
+++ b/src/retry.ts
@@ -0,0 +1,8 @@
+// A simulated change: this file does not exist.
+export async function retry(send: () => Promise<Response>, tries = 4) {
+  for (let attempt = 1; ; attempt++) {
+    const response = await send();
+    if (response.status < 500 || attempt === tries) return response;
+    await new Promise((wake) => setTimeout(wake, 100 * 2 ** attempt));
+  }
+}
`,
	"src/upload.ts": `diff --git a/src/upload.ts b/src/upload.ts
--- a/src/upload.ts
+++ b/src/upload.ts
@@ -1,5 +1,7 @@
+import { retry } from "./retry";
+
 export async function upload(url: string, file: Blob) {
-  const response = await fetch(url, { method: "PUT", body: file });
+  const response = await retry(() => fetch(url, { method: "PUT", body: file }));
   if (!response.ok) throw new Error("Upload failed: " + response.status);
   return response.headers.get("ETag");
 }
`,
}

// A raw string cannot hold a backtick, so ´ stands for one.
var tourReply = strings.ReplaceAll(`## Uploads now retry

One 503 from the storage service used to fail the whole upload.

- Added ´retry()´ in ´src/retry.ts´, which tries **four times** with growing pauses.
- ´upload()´ now sends through it. A ´PUT´ is safe to repeat.

| Response | Before | Now |
|---|---|---|
| 2xx | Done | Done |
| 4xx | Fails | Fails at once |
| 5xx | Fails | Tried again after 200, 400 and 800 ms |

To use it elsewhere:

´´´ts
const response = await retry(() => fetch(url), 3);
´´´

*This is a simulated agent: no command ran, and no file changed.*`, "´", "`")

const tourProposal = `## Simulated plan: retry failed uploads

1. Add a helper that tries again after a 5xx, with growing pauses.
2. Send uploads through it.
3. Test a 503 that is followed by a 200.`

// tour plays the turn up to its last word, and reports whether it goes on.
func (a *agent) tour() bool {
	a.update(func(t *Turn) { t.Todo.At = a.stamp() })
	for _, item := range tourPlan {
		for _, step := range item.steps {
			if !a.take(step, tourStepEvery) {
				return false
			}
		}
		a.update(func(t *Turn) { t.Todo.Done++ })
	}
	return a.stream(tourReply, tourWordEvery)
}

// take shows a step as running for a while, and reports whether the turn goes on.
func (a *agent) take(step Step, lasting time.Duration) bool {
	a.show(Step{Kind: step.Kind, Text: step.Text, Running: true})
	if !a.wait(a.Clock.After(lasting)) {
		return false
	}
	a.update(func(t *Turn) {
		t.Steps = slices.Clone(t.Steps)
		last := &t.Steps[len(t.Steps)-1]
		last.Running = false
		last.EndedAt = a.stamp()
		last.Output = step.Output
	})
	return true
}

// todos lists the plan in one protocol's words for an item's text, and for the item that is being done.
func (t Todo) todos(textKey, doing string) (items []fields) {
	for i, item := range tourPlan {
		status := "pending"
		if i < t.Done {
			status = completed
		} else if i == t.Done {
			status = doing
		}
		items = append(items, fields{textKey: item.todo, "status": status})
	}
	return items
}

// diffOf is what a turn changed: the files of its steps, or else the usual pretend change.
func diffOf(t Turn) (diff string) {
	for _, step := range t.Steps {
		diff += tourDiffs[step.Text]
	}
	if t.Request.Kind == fileChange {
		return strings.ReplaceAll(editDiff, editedFile, t.Request.Detail)
	}
	return cmp.Or(diff, editDiff)
}

package protocol

import "strings"

// The reads of a thread's folder. They work for every host, in folders that the machine shares.
const (
	MethodChanges     = "changes"
	MethodFileDiff    = "changes.diff"
	MethodFileDiffs   = "changes.diffs"
	MethodFile        = "file"
	MethodReceipt     = "receipt"
	MethodCompletions = "completions"
)

// Codes of a read or a command that cannot be done in a thread's folder.
const (
	CodeNotShared    = "project_not_shared"
	CodeNoFolder     = "folder_not_found"
	CodeNoGit        = "not_a_repository"
	CodeGitFailed    = "git_failed"
	CodeNoFile       = "file_not_found"
	CodeOutside      = "path_outside_folder"
	CodeNeedsAdmin   = "admin_required"
	CodeNoTurn       = "turn_not_found"
	CodeTooLarge     = "too_large"
	CodeAgentWorking = "agent_working"
)

// MaxReviewBytes bounds one page of a list, a diff or a file, as encoded, so that it fits a table item.
const MaxReviewBytes = 256 << 10

// What a list of changes compares the folder with.
const (
	// ScopeBranch is the point where its branch left its base.
	ScopeBranch = "branch"
	// ScopeUncommitted is its last commit.
	ScopeUncommitted = "uncommitted"
	// ScopeFolder lists the checkpoints of every thread in the folder.
	ScopeFolder = "folder"
)

// Query holds the arguments of the reads of a folder, and of a search.
type Query struct {
	// Path has forward slashes, and starts at the thread's folder.
	Path  string `json:"path,omitempty"`
	Scope string `json:"scope,omitempty"`
	// Context is how many unchanged lines surround each change.
	Context      int    `json:"context,omitempty"`
	CheckpointID string `json:"checkpointId,omitempty"`
	Text         string `json:"text,omitempty"`
	// Admin is true if the asker may read credential files.
	Admin bool `json:"admin,omitempty"`
}

// Statuses of a ChangedFile.
const (
	FileAdded    = "added"
	FileModified = "modified"
	FileDeleted  = "deleted"
	FileRenamed  = "renamed"
)

// Kinds of file. A ChangedFile that is plain text has none.
const (
	KindText      = "text"
	KindBinary    = "binary"
	KindPicture   = "picture"
	KindLink      = "link"
	KindFolder    = "folder"
	KindSubmodule = "submodule"
	KindLFS       = "lfs"
)

// ChangedFile is one line of a list of changes.
type ChangedFile struct {
	Path      string `json:"path"`
	OldPath   string `json:"oldPath,omitempty" doc:"Where a renamed file was."`
	Status    string `json:"status" enum:"added,modified,deleted,renamed"`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
	Kind      string `json:"kind,omitempty" enum:"binary,link,submodule,lfs" doc:"Absent for text. A nested repository is a submodule."`
	// Fingerprint lets a mark lapse.
	Fingerprint string `json:"fingerprint,omitempty" doc:"Differs whenever this file's change does."`
	Secret      bool   `json:"secret,omitempty" doc:"A credential file: its contents need the admin scope."`
}

// ChangeTotals sums a whole list.
type ChangeTotals struct {
	Files     int `json:"files"`
	Additions int `json:"additions"`
	Deletions int `json:"deletions"`
}

// TotalsOf sums files.
func TotalsOf(files []ChangedFile) ChangeTotals {
	totals := ChangeTotals{Files: len(files)}
	for _, file := range files {
		totals.Additions += file.Additions
		totals.Deletions += file.Deletions
	}
	return totals
}

// ChangeList is a page of what has changed in a folder, by path.
type ChangeList struct {
	Files      []ChangedFile `json:"files"`
	Totals     ChangeTotals  `json:"totals" doc:"Of every page."`
	Branch     string        `json:"branch,omitempty"`
	Base       string        `json:"base,omitempty" doc:"The branch that it is compared with. Absent when that is its own last commit."`
	TurnID     string        `json:"turnId,omitempty"`
	State      string        `json:"state,omitempty" doc:"Names the folder as it is listed here. A commit that is given it takes nothing newer."`
	NextCursor string        `json:"nextCursor,omitempty"`
}

// FileDiff is a page of one file's change.
type FileDiff struct {
	File       ChangedFile `json:"file"`
	Text       string      `json:"diff" doc:"Unified hunks, from the first @@. Empty for a binary file, or one that only moved."`
	Offset     int         `json:"offset"`
	TotalBytes int         `json:"totalBytes"`
	NextCursor string      `json:"nextCursor,omitempty"`
}

// FileDiffList has the diffs of several files in a row.
type FileDiffList struct {
	Diffs      []FileDiff `json:"diffs" doc:"A long one has its first page, and its own cursor. Without the admin scope, a credential file's is empty."`
	NextCursor string     `json:"nextCursor,omitempty"`
}

// File is a page of a folder's entries, or of a file.
type File struct {
	Path       string      `json:"path"`
	Kind       string      `json:"kind" enum:"folder,text,picture,binary"`
	SizeBytes  int64       `json:"sizeBytes"`
	Entries    []FileEntry `json:"entries,omitzero" doc:"A folder's: folders first, then by name."`
	Text       *string     `json:"text,omitempty"`
	MediaType  string      `json:"mediaType,omitempty" doc:"A picture's."`
	Data       []byte      `json:"data,omitempty" doc:"A picture's bytes. Decode each page, and then join them."`
	NextCursor string      `json:"nextCursor,omitempty"`
}

// FileEntry is one thing in a folder.
type FileEntry struct {
	Name      string `json:"name"`
	Path      string `json:"path"`
	Kind      string `json:"kind" enum:"folder,file,link"`
	SizeBytes int64  `json:"sizeBytes"`
	Secret    bool   `json:"secret,omitempty" doc:"Its contents need the admin scope."`
}

// TurnReceipt is what a turn really did.
type TurnReceipt struct {
	TurnID string        `json:"turnId"`
	Files  []ChangedFile `json:"files" doc:"The first 100."`
	Totals ChangeTotals  `json:"totals"`
	// FromSteps is true without a checkpoint on both sides of the turn.
	FromSteps bool          `json:"fromSteps,omitempty" doc:"The files are only those that its steps name, so what a command changed is missing."`
	Failed    []ReceiptStep `json:"failed" doc:"The last 20 commands that failed."`
	Declined  []ReceiptStep `json:"declined" doc:"The last 20 steps that were declined."`
	LastTest  *TestRun      `json:"lastTest"`
}

// ReceiptStep points to a step of the turn.
type ReceiptStep struct {
	StepID   string `json:"stepId"`
	Command  string `json:"command" doc:"Its start."`
	ExitCode *int   `json:"exitCode,omitempty"`
}

// TestRun is a command that ran tests.
type TestRun struct {
	ReceiptStep
	Status string `json:"status" enum:"running,completed,failed,interrupted"`
	// Masked keeps "npm test | tail" from passing for a success.
	Masked            bool `json:"masked,omitempty" doc:"The command went on after the tests, so its status and exit code may not be theirs."`
	FilesChangedAfter bool `json:"filesChangedAfter"`
}

// Completion is one way to go on with a word of a prompt.
type Completion struct {
	Text        string `json:"text" doc:"The whole word, with its / or @."`
	Description string `json:"description,omitempty"`
}

// MaxCompletions bounds a list of them.
const MaxCompletions = 30

// Checkout is what a thread's record says of its folder. A thread has one only where the machine shares that folder.
type Checkout struct {
	Git bool `json:"git" doc:"The folder is in a Git repository."`
	// Changed is for lists, which cannot ask the machine about every thread.
	Changed       *ChangeTotals `json:"changed,omitempty" doc:"The branch's changes when its last turn ended."`
	SharedWith    []string      `json:"sharedWith,omitempty" doc:"While it runs: the other running threads in the same folder."`
	Overlaps      []Overlap     `json:"overlaps,omitempty" doc:"While it runs: those in other worktrees that change the same files."`
	UndoProblem   string        `json:"undoProblem,omitempty" doc:"Why its last checkpoint was not taken."`
	OwnedWorktree bool          `json:"ownedWorktree,omitempty" doc:"Its worktree was made here, so archiving can remove it."`
}

// Overlap is another thread that changes some of the same files.
type Overlap struct {
	ThreadID string   `json:"threadId"`
	Paths    []string `json:"paths" doc:"The first 5."`
	Count    int      `json:"count"`
}

// IsBelow reports whether the file is, or was, at a clean path or in a folder of that name.
func (f ChangedFile) IsBelow(path string) bool {
	return path == "." || strings.HasPrefix(f.Path+"/", path+"/") || strings.HasPrefix(f.OldPath+"/", path+"/")
}

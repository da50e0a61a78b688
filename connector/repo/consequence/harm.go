// Package consequence works out what an agent's command would destroy, by reading alone. It never runs that command.
package consequence

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/shellrules"
)

// maxCounted bounds the files that are looked at for one command.
const maxCounted = 300_000

// Harm is what one command would destroy. Its paths start at the thread's folder, and a folder's ends with a slash.
type Harm struct {
	ctx         context.Context
	folder      string
	environment []string

	// deleted is what the command names, and files every file in that. discarded are files that lose their changes.
	deleted      []string
	named, files map[string]bool
	discarded    []string
	inGit        int
	// outside is what it deletes elsewhere, which is not looked at.
	outside []string
	// dropped has, for each branch, the commits that it would lose.
	dropped []drop
	// vague is true if it may destroy more than could be worked out.
	vague bool
}

type drop struct {
	branch  string
	remote  bool
	commits []string
}

// Of reads a command in a thread's folder.
func Of(ctx context.Context, asked protocol.Blocker, folder string, environment []string) *Harm {
	h := &Harm{ctx: ctx, folder: folder, environment: environment, named: map[string]bool{}, files: map[string]bool{}}
	if asked.RequestKind != protocol.RequestCommand || asked.Truncated {
		return h
	}
	s := &script{ctx: ctx, reads: true, folder: cmp.Or(asked.Folder, folder)}
	s.home, _ = os.UserHomeDir() // with none, a ~ stays as it is
	s.read(asked.Detail, 0)
	// A part that is not understood may move what a later one deletes, or change its folder or what its patterns match.
	changedFirst := false
	for _, c := range s.calls {
		switch {
		case c.program == "rm" && h.remove(c), c.program == "git" && h.git(c):
			h.vague = h.vague || c.vague || changedFirst
		case !c.isHarmless():
			match, _ := shellrules.Check(c.quoted())
			h.vague = h.vague || c.vague || match.Risk == shellrules.High
			changedFirst = true
		}
	}
	h.countTracked()
	h.vague = h.vague || ctx.Err() != nil
	return h
}

// harmless matches the calls that do more than read, but cannot add to what another destroys.
var harmless = lazy.Regexp(`^((mkdir|touch|sleep|exit|true|false)( |$)|set( [-+][euvxo]+| pipefail)*$)`)

func (c call) isHarmless() bool {
	return harmless().MatchString(c.quoted()) || shellrules.OnlyReads(c.quoted())
}

func (c call) quoted() string {
	words := append([]string{c.program}, c.args...)
	for i, word := range words {
		words[i], _ = syntax.Quote(word, syntax.LangBash) // what cannot be quoted is no argument
	}
	return strings.Join(words, " ")
}

// TouchesFiles reports whether a checkpoint has any bearing on it.
func (h *Harm) TouchesFiles() bool { return len(h.deleted) > 0 || len(h.discarded) > 0 }

// remove reads an rm.
func (h *Harm) remove(c call) bool {
	flags, operands := c.parse()
	recursive := flags.has('r', "recursive") || flags.has('R', "")
	for _, operand := range operands {
		if last := filepath.Base(operand); last == "." || last == ".." {
			continue // rm refuses these
		}
		target := c.resolve(operand)
		if target == "" {
			h.vague = true
			continue
		}
		h.delete(physical(c, operand), recursive)
	}
	return true
}

// physical follows the links on the way to an operand. It follows the last too if a slash comes after it.
func physical(c call, operand string) string {
	if !filepath.IsAbs(operand) {
		operand = c.folder + "/" + operand
	}
	parent, name := filepath.Split(operand)
	if resolved, err := filepath.EvalSymlinks(parent); err == nil {
		parent = resolved
	}
	return filepath.Join(parent, name)
}

// delete notes a file, or a folder and all in it.
func (h *Harm) delete(target string, recursive bool) {
	name, err := review.Inside(h.folder, target)
	if err != nil {
		h.outside = append(h.outside, target)
		return
	}
	info, err := os.Lstat(target)
	if err != nil || (info.IsDir() && !recursive) {
		return
	}
	if !info.IsDir() {
		h.files[name] = true
		h.noteDeleted(name)
		return
	}
	if !h.noteDeleted(name + "/") {
		return
	}
	err = fs.WalkDir(os.DirFS(h.folder), name, func(inner string, entry fs.DirEntry, err error) error {
		if len(h.files) >= maxCounted {
			return fs.ErrInvalid
		}
		if err == nil && !entry.IsDir() {
			h.files[inner] = true
		}
		return errors.Join(err, h.ctx.Err())
	})
	h.vague = h.vague || err != nil
}

// noteDeleted names nothing twice, nor what lies in a folder that is named.
func (h *Harm) noteDeleted(name string) (isNew bool) {
	for around := path.Clean(name); !h.named[around]; around = path.Dir(around) {
		if around == "." {
			h.named[path.Clean(name)] = true
			h.deleted = append(h.deleted, name)
			return true
		}
	}
	return false
}

func (h *Harm) countTracked() {
	if len(h.files) == 0 {
		return
	}
	err := h.inRepository(h.folder, func(view *git.View) error {
		tracked, err := view.List(h.ctx, "--cached", "--deduplicate")
		for _, name := range tracked {
			if h.files[name] {
				h.inGit++
			}
		}
		return err
	})
	h.vague = h.vague || (err != nil && !errors.Is(err, git.ErrNoRepository))
}

func (h *Harm) inRepository(folder string, read func(*git.View) error) error {
	repo, err := git.Open(h.ctx, folder, h.environment)
	if err != nil {
		return err
	}
	view, err := repo.View()
	if err != nil {
		return err
	}
	defer view.Close()
	return read(view)
}

package consequence

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol/lazy"
)

var errUnclear = errors.New("it cannot be worked out")

// git reads a call of git, and reports whether that is one which destroys.
func (h *Harm) git(c call) bool {
	subcommand, c := c.afterGlobalOptions()
	read := h.readerOf(subcommand, c)
	if read == nil {
		h.vague = h.vague || subcommand == "rm"
		return false
	}
	flags, _ := c.parse()
	h.vague = h.vague || flags.has(0, "recurse-submodules")
	folder, err := filepath.EvalSymlinks(c.folder)
	if err == nil && c.folder != "" {
		_, err = review.Inside(h.folder, folder)
	} else {
		err = errUnclear
	}
	if err == nil {
		c.folder = folder
		err = h.inRepository(folder, func(view *git.View) error { return read(view, c) })
	}
	h.vague = h.vague || (err != nil && !errors.Is(err, git.ErrNoRepository))
	return true
}

func (c call) afterGlobalOptions() (subcommand string, _ call) {
	for len(c.args) > 0 {
		first := c.args[0]
		c.args = c.args[1:]
		switch {
		case !strings.HasPrefix(first, "-"):
			return first, c
		case first == "-C" && len(c.args) > 0:
			c.folder = c.resolve(c.args[0])
			c.args = c.args[1:]
		case slices.Contains([]string{"-c", "--git-dir", "--work-tree"}, first) && len(c.args) > 0:
			c.vague = true
			c.args = c.args[1:]
		case first != "--no-pager":
			c.vague = true
		}
	}
	return "", c
}

func (h *Harm) readerOf(subcommand string, c call) func(*git.View, call) error {
	flags, operands := c.parse()
	switch {
	case subcommand == "clean" && (!flags.has('n', "dry-run") || flags.has('e', "")): // the n may be in a pattern
		return h.clean
	case subcommand == "reset" && flags.has(0, "hard"):
		return h.reset
	case subcommand == "checkout" && !flags.has('b', "") && !flags.has('B', ""):
		return h.checkout
	case subcommand == "restore" && (!flags.has('S', "staged") || flags.has('W', "worktree")):
		return h.restore
	case subcommand == "push" && !flags.has('n', "dry-run") && (forces(flags) || slices.ContainsFunc(operands, isForcedSpec)):
		return h.push
	default:
		return nil
	}
}

// cleanOptions are those of git clean that we know. None of them can make our dry run a real one.
var cleanOptions = lazy.Regexp(`^(-[fdxXq]+|--force|--quiet|--exclude=.*)$`)

// clean asks git what it would remove, with options of our own choosing.
func (h *Harm) clean(view *git.View, c call) error {
	c.args = slices.Clone(c.args)
	for i := 0; i+1 < len(c.args) && c.args[i] != "--"; i++ {
		if c.args[i] == "-e" || c.args[i] == "--exclude" {
			c.args = slices.Replace(c.args, i, i+2, "--exclude="+c.args[i+1])
		}
	}
	flags, operands := c.parse()
	args := []string{"--no-literal-pathspecs", "clean", "--dry-run"}
	for _, flag := range flags {
		if !cleanOptions().MatchString(flag) {
			return errUnclear
		}
		if strings.HasPrefix(flag, "--exclude=") {
			args = append(args, flag)
		}
	}
	for _, letter := range "dxX" {
		if flags.has(letter, "") {
			args = append(args, "-"+string(letter))
		}
	}
	if flags.count('f', "force") > 1 {
		args = append(args, "-ff")
	}
	out, err := view.Run(h.ctx, nil, slices.Concat(args, []string{"--"}, operands)...)
	for line := range strings.Lines(string(out)) {
		name, removes := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "Would remove ")
		if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			name = plain
		}
		if removes {
			h.delete(filepath.Join(c.folder, name), true)
		}
	}
	return err
}

func (h *Harm) reset(view *git.View, c call) error {
	_, operands := c.parse()
	if err := h.discard(view, []string{view.HeadOrEmpty()}, nil); err != nil || len(operands) == 0 || view.Head == "" {
		return err
	}
	target, err := view.Resolve(h.ctx, operands[0])
	if err != nil || target == "" {
		return errUnclear
	}
	commits, err := view.Commits(h.ctx, view.Head, target)
	h.drop(drop{branch: cmp.Or(view.Branch, "HEAD"), commits: commits})
	return err
}

// checkout discards only when it is given paths, or is forced.
func (h *Harm) checkout(view *git.View, c call) (err error) {
	flags, paths := c.parse()
	source := ""
	if dashes := slices.Index(c.args, "--"); len(paths) > 0 && (dashes < 0 || slices.Index(c.args, paths[0]) < dashes) {
		if source, err = view.Resolve(h.ctx, paths[0]); err != nil && git.ExitCode(err) == 0 {
			return err
		}
	}
	if source != "" {
		paths = paths[1:]
	}
	switch {
	case len(paths) == 0 && !flags.has('f', "force"):
		return nil
	case len(paths) == 0, source != "":
		return h.discard(view, []string{view.HeadOrEmpty()}, paths)
	default:
		return h.discard(view, nil, paths)
	}
}

func (h *Harm) restore(view *git.View, c call) error {
	flags, paths := c.parse()
	if len(paths) == 0 {
		return nil
	}
	if flags.has('s', "source") || flags.has('S', "staged") {
		return h.discard(view, []string{view.HeadOrEmpty()}, paths)
	}
	return h.discard(view, nil, paths)
}

// discard notes the files that differ from a commit, or with none from the index. One that is already gone loses nothing.
func (h *Harm) discard(view *git.View, commit, paths []string) error {
	args := slices.Concat([]string{"--no-literal-pathspecs", "diff", "--name-only", "-z", "--no-renames", "--ignore-submodules"}, commit, []string{"--"}, paths)
	out, err := view.Run(h.ctx, nil, args...)
	for _, name := range git.Fields(out) {
		target := filepath.Join(view.Top, name)
		if _, err := os.Lstat(target); err != nil {
			continue
		}
		if inside, err := review.Inside(h.folder, target); err != nil {
			h.vague = true
		} else if !h.files[inside] {
			h.discarded = append(h.discarded, inside)
		}
	}
	h.vague = h.vague || view.Setting("submodule.recurse") == "true"
	slices.Sort(h.discarded)
	h.discarded = slices.Compact(h.discarded)
	return err
}

func forces(flags options) bool {
	return flags.has('f', "force") || flags.has(0, "force-with-lease") || flags.has(0, "mirror")
}

func isForcedSpec(spec string) bool { return strings.HasPrefix(spec, "+") }

// push compares each branch that is pushed with its remote's, as last fetched.
func (h *Harm) push(view *git.View, c call) error {
	flags, operands := c.parse()
	if flags.has(0, "mirror") || flags.has(0, "all") || flags.has('o', "push-option") || flags.has('d', "delete") {
		return errUnclear
	}
	// An earlier reset moves the branch that is compared here.
	h.vague = h.vague || slices.ContainsFunc(h.dropped, func(lost drop) bool { return !lost.remote })
	remote := view.Remote()
	specs := []string{"HEAD"}
	if len(operands) > 0 {
		remote = operands[0]
	}
	if len(operands) > 1 {
		specs = operands[1:]
	} else if view.Setting("push.default") == "upstream" {
		specs[0] += ":" + view.Setting("branch."+view.Branch+".merge")
	}
	for _, spec := range specs {
		if !forces(flags) && !isForcedSpec(spec) {
			continue
		}
		from, to, _ := strings.Cut(strings.TrimPrefix(spec, "+"), ":")
		if to = strings.TrimPrefix(cmp.Or(to, from), "refs/heads/"); to == "HEAD" {
			to = view.Branch
		}
		ours, err := view.Resolve(h.ctx, from)
		theirs, theirErr := view.Resolve(h.ctx, "refs/remotes/"+remote+"/"+to)
		if err != nil || theirErr != nil || ours == "" || theirs == "" {
			return errUnclear
		}
		commits, err := view.Commits(h.ctx, theirs, ours)
		if err != nil {
			return err
		}
		h.drop(drop{branch: remote + "/" + to, remote: true, commits: commits})
	}
	return nil
}

func (h *Harm) drop(lost drop) {
	if len(lost.commits) > 0 || lost.remote {
		h.dropped = append(h.dropped, lost)
	}
}

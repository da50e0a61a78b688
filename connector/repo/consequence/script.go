package consequence

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/protocol/lazy"
)

const (
	maxCommandBytes = 16 << 10
	maxDepth        = 4
)

// call is a program that a command runs, with its words as the shell would give them.
type call struct {
	program string
	args    []string
	// folder is where it runs. It is empty if that cannot be known.
	folder string
	// vague is true if some word is known only when it runs.
	vague bool
}

// script follows a command through its cds and shells. It expands patterns by reading folders, and runs nothing.
type script struct {
	ctx  context.Context
	home string
	// reads is false where no folder may be looked at.
	reads  bool
	folder string
	calls  []call
}

func (s *script) read(source string, depth int) {
	if len(source) > maxCommandBytes || depth > maxDepth {
		return
	}
	if file, err := syntax.NewParser().Parse(strings.NewReader(source), ""); err == nil {
		s.walk(file, depth)
	}
}

// walk keeps a cd from outlasting a subshell, and trusts none that may not have happened.
func (s *script) walk(root syntax.Node, depth int) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if node == root {
			return true
		}
		before := s.folder
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
			s.walk(node, depth)
			s.folder = before
			return false
		case *syntax.BinaryCmd:
			if node.Op == syntax.AndStmt {
				return true
			}
			s.walk(node.X, depth)
			after := s.folder
			s.folder = before
			s.walk(node.Y, depth)
			switch {
			case node.Op != syntax.OrStmt:
				s.folder = before
			case s.folder != before:
				s.folder = ""
			default:
				s.folder = after
			}
			return false
		case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause, *syntax.ForClause, *syntax.FuncDecl:
			if s.walk(node, depth); s.folder != before {
				s.folder = ""
			}
			return false
		case *syntax.DeclClause:
			s.calls = append(s.calls, assignment)
		case *syntax.CallExpr:
			s.call(node, depth)
		}
		return true
	})
}

// assignment stands for any, since a variable such as GLOBIGNORE or GIT_DIR changes what later calls do.
var assignment = call{program: "export"}

var errComputed = errors.New("known only when it runs")

// expand returns errComputed for a word with a variable or a substitution in it.
func (s *script) expand(word *syntax.Word) ([]string, error) {
	computed := false
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			computed = computed || node.Param == nil || !node.Short || (node.Param.Value != "HOME" && node.Param.Value != "PWD")
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp, *syntax.ExtGlob:
			computed = true
		case *syntax.Lit:
			// ** goes to any depth in zsh, and one level in bash.
			computed = computed || strings.Contains(node.Value, "**") || hugeRange().MatchString(node.Value) || strings.Count(node.Value, "{") > maxBraces
		}
		return !computed
	})
	if computed {
		return nil, errComputed
	}
	config := &expand.Config{Env: expand.ListEnviron("HOME="+s.home, "PWD="+s.folder)}
	if s.reads && s.folder != "" {
		config.ReadDir2 = func(folder string) ([]fs.DirEntry, error) {
			if err := s.ctx.Err(); err != nil {
				return nil, err
			}
			return os.ReadDir(folder)
		}
	}
	return expand.Fields(config, word)
}

// Brace lists multiply, so these bound what one word may become.
var hugeRange = lazy.Regexp(`\d{4}\.\.|\.\.-?\d{4}|\.\..*\}.*\{.*\.\.`)

const maxBraces = 3

// passOn run the rest of their words as a command.
var passOn = strings.Fields("sudo doas command builtin exec env nice nohup time timeout stdbuf busybox xargs")

func (s *script) call(expression *syntax.CallExpr, depth int) {
	c := call{folder: s.folder}
	var words []string
	for _, word := range expression.Args {
		fields, err := s.expand(word)
		c.vague = c.vague || err != nil
		words = append(words, fields...)
	}
	setsVariables := len(expression.Assigns) > 0
	if len(words) > 0 && slices.Contains(passOn, path.Base(words[0])) {
		at := slices.IndexFunc(words, func(word string) bool {
			return slices.Contains([]string{"rm", "git", "sh", "bash", "zsh"}, path.Base(word))
		})
		// xargs adds words of its own, and env and sudo can change the folder.
		c.vague = c.vague || slices.ContainsFunc(words[:max(at, 0)], func(word string) bool { return word == "xargs" || strings.HasPrefix(word, "-") })
		setsVariables = setsVariables || path.Base(words[0]) == "env"
		words = words[max(at, 0):]
	}
	if len(words) > 0 {
		c.program = path.Base(words[0])
		c.args = words[1:]
	}
	if setsVariables && c.program != "rm" {
		s.calls = append(s.calls, assignment)
	}
	switch options, operands := c.parse(); c.program {
	case "cd", "pushd", "popd":
		s.folder = ""
		// After a cd that fails, what follows runs where it was.
		if len(operands) == 1 && operands[0] != "-" && !c.vague && s.reads && isFolder(c.resolve(operands[0])) {
			s.folder = c.resolve(operands[0])
		}
	case "sh", "bash", "zsh", "dash":
		if options.has('c', "") && !options.has('o', "") && !options.has('O', "") && len(operands) > 0 && !c.vague {
			s.read(operands[0], depth+1)
			s.folder = c.folder
		} else {
			s.calls = append(s.calls, c)
		}
	default:
		s.calls = append(s.calls, c)
	}
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// resolve is empty for a relative path in a folder that is not known.
func (c call) resolve(name string) string {
	switch {
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	case c.folder == "" || name == "":
		return ""
	default:
		return filepath.Join(c.folder, name)
	}
}

// options are the words of a call that begin with a dash.
type options []string

// parse takes every word after -- as an operand.
func (c call) parse() (flags options, operands []string) {
	for i, arg := range c.args {
		switch {
		case arg == "--":
			return flags, append(operands, c.args[i+1:]...)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
		default:
			operands = append(operands, arg)
		}
	}
	return flags, operands
}

// count is how often an option is given, by its letter or by any start of its long name. Either may be left out.
func (o options) count(letter rune, name string) (times int) {
	for _, flag := range o {
		if long, isLong := strings.CutPrefix(flag, "--"); !isLong && letter != 0 {
			times += strings.Count(flag, string(letter))
		} else if long, _, _ = strings.Cut(long, "="); isLong && long != "" && strings.HasPrefix(name, long) {
			times++
		}
	}
	return times
}

func (o options) has(letter rune, name string) bool { return o.count(letter, name) > 0 }

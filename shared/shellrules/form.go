package shellrules

import (
	"slices"
	"strings"
)

// A form describes calls, as words that are apart by spaces: the program, and then terms
// that must all hold, in any order. For git, the first term is its subcommand.
//
//	a|b     an argument is a or b, in any letter case
//	a* *a   an argument starts or ends with a
//	-f      a group of short flags has f
//	--force that flag, with or without a value. For git, also an abbreviation of it
//	!a|b    no argument is a or b
type form string

func (f form) programs() []string {
	programs, _, _ := strings.Cut(string(f), " ")
	return strings.Split(programs, "|")
}

func (f form) matches(c call) bool {
	programs, terms, _ := strings.Cut(string(f), " ")
	if !anyOf(programs, func(program string) bool { return program == c.program }) {
		return false
	}
	if c.program == "git" {
		var subcommands string
		subcommands, terms, _ = strings.Cut(terms, " ")
		if !anyOf(subcommands, func(wanted string) bool { return wanted == c.gitSubcommand() }) {
			return false
		}
	}
	for term := range strings.FieldsSeq(terms) {
		alternatives, absent := strings.CutPrefix(term, "!")
		if c.has(alternatives) == absent {
			return false
		}
	}
	return true
}

func anyOf(alternatives string, test func(string) bool) bool {
	for one := range strings.SplitSeq(alternatives, "|") {
		if test(one) {
			return true
		}
	}
	return false
}

// call is a program and the words after it.
type call struct {
	program string
	args    []string
}

// has reports whether any argument is one of the alternatives, as a form writes them.
func (c call) has(alternatives string) bool {
	return anyOf(alternatives, func(wanted string) bool {
		return slices.ContainsFunc(c.args, func(arg string) bool { return c.isArgument(arg, wanted) })
	})
}

func (c call) isArgument(arg, wanted string) bool {
	switch name, _, _ := strings.Cut(arg, "="); {
	case wanted == "--":
		return arg == wanted
	case len(wanted) == 2 && wanted[0] == '-':
		return isShortFlags(arg) && strings.Contains(name, wanted[1:])
	case strings.HasPrefix(wanted, "*"):
		return len(arg) >= len(wanted)-1 && strings.EqualFold(arg[len(arg)-len(wanted)+1:], wanted[1:])
	case strings.HasSuffix(wanted, "*"):
		return len(arg) >= len(wanted)-1 && strings.EqualFold(arg[:len(wanted)-1], wanted[:len(wanted)-1])
	case strings.HasPrefix(wanted, "--"):
		return name == wanted || (among(c.program, "git rm") && abbreviates(name, wanted))
	default:
		return strings.EqualFold(arg, wanted)
	}
}

func isShortFlags(arg string) bool { return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' }

func abbreviates(name, long string) bool { return len(name) > 2 && strings.HasPrefix(long, name) }

// gitArguments returns git's subcommand and what follows it.
func (c call) gitArguments() []string {
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case among(arg, "-C -c --git-dir --work-tree --namespace --config-env"):
			i++
		case !strings.HasPrefix(arg, "-"):
			return c.args[i:]
		}
	}
	return nil
}

func (c call) gitSubcommand() string {
	if rest := c.gitArguments(); len(rest) > 0 {
		return rest[0]
	}
	return ""
}

// operands are the arguments that are not flags.
func (c call) operands() []string {
	return slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// among reports whether word is in a space-separated list.
func among(word, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}

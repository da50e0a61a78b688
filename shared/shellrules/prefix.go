package shellrules

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/protocol/lazy"
)

// Prefix is the first words of a call, without their quoting.
type Prefix []string

var errNoPrefix = errors.New("must be the plain words that one command begins with, such as npm test: no pattern, variable, pipe or redirection")

// ParsePrefix reads one as it is typed.
func ParsePrefix(typed string) (prefix Prefix, _ error) {
	file, err := parse(typed)
	if err != nil || len(file.Stmts) != 1 || strings.ContainsRune(typed, 0) {
		return nil, errNoPrefix
	}
	stmt := file.Stmts[0]
	expression, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(expression.Assigns) > 0 || len(stmt.Redirs) > 0 || stmt.Background || stmt.Negated {
		return nil, errNoPrefix
	}
	for _, word := range expression.Args {
		arg := argumentOf(word)
		if !arg.known || arg.pattern {
			return nil, errNoPrefix
		}
		prefix = append(prefix, arg.text)
	}
	return prefix, nil
}

var plainWord = lazy.Regexp(`^[\pL\pN_@%+:,./-][\pL\pN_@%+=:,./-]*$`)

// SingleQuote makes any text one word of a POSIX shell. Unlike syntax.Quote it always quotes, and in this one way.
func SingleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// String gives the same Prefix when it is parsed.
func (p Prefix) String() string {
	words := slices.Clone(p)
	for i, word := range words {
		if !plainWord().MatchString(word) || (i == 0 && (strings.Contains(word, "=") || syntax.IsKeyword(word))) {
			words[i] = SingleQuote(word)
		}
	}
	return strings.Join(words, " ")
}

// Within says whether any call of a command begins with the prefix, wherever that call is: behind a wrapper, in a substitution, or in a shell's -c.
// maybe is also true where its words come among others or inside quoted text, or could once the shell has expanded them.
func (p Prefix) Within(command string) (surely, maybe bool) {
	eachCall(command, 0, func(words []string) {
		maybe = maybe || p.mayBeAmong(words) || p.mayBeAmong(looseWords(strings.Join(words, " ")))
		_, wrapped := launched(words)
		wrapped = wrapped || among(programName(words[0]), wrappers)
		for i, word := range words {
			if c := (call{program: programName(word), args: words[i+1:]}); c.program == programName(p[0]) && (i == 0 || wrapped) {
				surely = surely || p[1:].Begins(c.args) || (c.program == "git" && p[1:].Begins(c.gitArguments()))
			}
		}
	})
	return surely, surely || maybe
}

// Begins reports whether words start with it.
func (p Prefix) Begins(words []string) bool {
	return len(words) >= len(p) && slices.Equal(p, words[:len(p)])
}

// mayBeAmong finds its program, and after that its other words in any order. A flag may be abbreviated, or in a group.
func (p Prefix) mayBeAmong(words []string) bool {
	at := slices.IndexFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(programName(word), "@") // as in npx vercel@latest
		return name == programName(p[0]) || programName(word) == programName(p[0])
	})
	if at < 0 {
		return false
	}
	args := words[at+1:]
	for _, wanted := range p[1:] {
		if !slices.ContainsFunc(args, func(arg string) bool { return mayStandFor(arg, wanted) }) {
			return false
		}
	}
	return true
}

func mayStandFor(arg, wanted string) bool {
	if strings.HasPrefix(wanted, "-") && mayBe(arg, wanted) {
		return true
	}
	return varies(arg) || strings.EqualFold(path.Clean(arg), path.Clean(wanted))
}

func eachCall(source string, depth int, visit func(words []string)) {
	if len(source) > maxBytes || depth > maxDepth {
		return
	}
	file, err := parse(source)
	if err != nil {
		return
	}
	for node := range syntax.Preorder(file) {
		expression, isCall := node.(*syntax.CallExpr)
		if !isCall || len(expression.Args) == 0 {
			continue
		}
		words := make([]string, len(expression.Args))
		for i, word := range expression.Args {
			words[i] = resolve(word)
		}
		visit(words)
		if words[0] == "eval" {
			eachCall(strings.Join(words[1:], " "), depth+1, visit)
		} else if at := slices.IndexFunc(words, func(word string) bool { return among(programName(word), shells) }); at >= 0 {
			eachCall(scriptOf(words[at+1:]), depth+1, visit)
		}
	}
}

// scriptOf returns what a shell's arguments give it with -c.
func scriptOf(args []string) string {
	at := slices.IndexFunc(args, func(arg string) bool { return mayBe(arg, "-c") })
	if _, rest := splitFlags(args[at+1:]); at >= 0 && len(rest) > 0 {
		return rest[0]
	}
	return ""
}

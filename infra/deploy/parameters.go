package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const overridesFlag = "--parameter-overrides"

var (
	// override is either of sam's two spellings of a parameter and its value, and then any others in the same argument.
	override = regexp.MustCompile(`(?s)^(?:ParameterKey=(\w+),ParameterValue|(\w+))=("(?:\\.|[^"\\])*"|'[^']*'|.*?)(?: +(\w+=.*))?$`)
	// unescape undoes the escapes that sam knows.
	unescape = strings.NewReplacer(`\ `, " ", `\"`, `"`, `\'`, "'")
	// strayBackslash is one that sam would take for an escape, however it is quoted.
	strayBackslash = regexp.MustCompile(`\\([ "'\n]|$)`)
)

// parameters are those that the arguments set, by name. The others keep their values, which only the stack knows.
type parameters map[string]string

// takeParameters parts them from sam's other arguments. sam itself would cut a value at a space or a quote.
func takeParameters(args []string) (given parameters, others []string, err error) {
	given = parameters{}
	inList := false
	for _, arg := range args {
		if arg == overridesFlag || strings.HasPrefix(arg, overridesFlag+"=") {
			arg = strings.TrimPrefix(arg[len(overridesFlag):], "=")
			inList = true
		}
		inList = inList && !strings.HasPrefix(arg, "-")
		if !inList {
			others = append(others, arg)
		} else if err := given.read(arg); err != nil {
			return nil, nil, err
		}
	}
	return given, others, nil
}

func (p parameters) read(arg string) error {
	for rest := strings.TrimSpace(arg); rest != ""; {
		match := override.FindStringSubmatch(rest)
		if match == nil {
			return fmt.Errorf("each argument of %s must be Name=value. Put quotes around a value that has spaces", overridesFlag)
		}
		name := cmp.Or(match[1], match[2])
		value := match[3]
		if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsAny(value[:1], `"'`) {
			value = value[1:last]
		}
		value = unescape.Replace(value)
		if strayBackslash.MatchString(value) {
			return fmt.Errorf("sam cannot carry %s, which has a backslash before a space, a quote or the end of a line", name)
		}
		p[name] = value
		rest = match[4]
	}
	return nil
}

// args quotes each value so that sam takes it whole.
func (p parameters) args() (args []string) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		args = append(args, name+`="`+strings.ReplaceAll(p[name], `"`, `\"`)+`"`)
	}
	if args == nil {
		return nil
	}
	return append([]string{overridesFlag}, args...)
}

// checkNames refuses a parameter that the template lacks, which sam would ignore.
func (p parameters) checkNames(templatePath string) error {
	text, err := os.ReadFile(templatePath)
	if err != nil {
		return err
	}
	var template struct {
		Parameters map[string]yaml.Node `yaml:"Parameters"`
	}
	if err := yaml.Unmarshal(text, &template); err != nil {
		return fmt.Errorf("read %s: %w", templatePath, err)
	}
	for name := range p {
		if _, known := template.Parameters[name]; !known {
			return fmt.Errorf("%s has no parameter %s. docs/aws.md and docs/reference/settings.md list them", templatePath, name)
		}
	}
	return nil
}

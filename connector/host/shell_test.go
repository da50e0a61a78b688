package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnwrapGivesTheScriptOfASystemShell(t *testing.T) {
	for command, script := range map[string]string{
		`/bin/bash -lc true`:                            `true`,
		`/usr/bin/bash -lc 'touch a.txt'`:               `touch a.txt`,
		`/bin/zsh -c 'ls *.go {a,b} ~'`:                 `ls *.go {a,b} ~`,
		`/bin/bash -lc "echo 'x' >&2; exit 3"`:          `echo 'x' >&2; exit 3`,
		"/bin/bash -lc 'ls \\\n  -l 项目\nrm x'":          "ls \\\n  -l 项目\nrm x",
		"/bin/bash -lc \"echo '' \\\\\n  b\"":           "echo '' \\\n  b",
		`/bin/sh -c "echo \"a\\b\" "'$HOME '"'"'!^'"'"`: `echo "a\b" $HOME '!^'`,
	} {
		assert.Equal(t, script, Unwrap(command))
	}
}

func TestUnwrapHidesNothing(t *testing.T) {
	for _, command := range []string{
		`./bash -lc 'ls'`,
		`/tmp/bin/bash -lc 'ls'`,
		`/bin/bash -lc 'ls "$1"' name /etc`,
		`/bin/bash -lc 'ls'; rm x`,
		`/bin/bash -lc 'ls' # and more`,
		`/bin/bash -lc "ls $(rm x)"`,
		`/bin/bash -lc "ls $HOME"`,
		`/bin/bash -lc 'ls`,
		`/bin/bash -lc ''`,
		"/bin/bash -lc 'ls\r\nrm x'",
		`powershell.exe -Command 'dir'`,
		"write_stdin --session-id 7 'rm x\n'",
	} {
		assert.Equal(t, command, Unwrap(command))
	}
}

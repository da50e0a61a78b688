package firmware

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"agentcontroller/shared/protocol/lazy"
)

var leadingNumbers = lazy.Regexp(`^\d{1,18}(\.\d{1,18}){0,2}`)

// Rank is a text that sorts bytewise as its version does by semver, so that the table keeps releases in that order.
// A version that is not semver follows the one with the same leading numbers, or else 0.0.0.
func Rank(version string) string {
	version = strings.TrimLeft(version, "vV")
	parsed, err := semver.NewVersion(version)
	if err != nil {
		numbers := leadingNumbers().FindString(version)
		if parsed, err = semver.NewVersion(numbers); err != nil {
			parsed = semver.New(0, 0, 0, "", "")
		}
		return Rank(parsed.String()) + version[len(numbers):]
	}
	rank := fmt.Sprintf("%020d.%020d.%020d", parsed.Major(), parsed.Minor(), parsed.Patch())
	if parsed.Prerelease() == "" {
		return rank + "~"
	}
	for part := range strings.SplitSeq(parsed.Prerelease(), ".") {
		if strings.Trim(part, "0123456789") == "" {
			rank += fmt.Sprintf(" 0%03d%s", len(part), part)
		} else {
			rank += " 1" + part
		}
	}
	return rank
}

// Same reports whether two texts name one version, as v1.2 and 1.2.0 do. Empty text names none.
func Same[A, B ~string](a A, b B) bool {
	return a != "" && b != "" && Rank(string(a)) == Rank(string(b))
}

// Newer reports whether version is above other.
func Newer(version, other string) bool { return Rank(version) > Rank(other) }

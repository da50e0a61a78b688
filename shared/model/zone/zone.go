// Package zone reads the names of time zones, and finds when their clocks show a time.
package zone

import (
	"strings"
	"time"
	_ "time/tzdata" // Lambda's image and Windows have no zone files

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

var (
	wordStart = lazy.Regexp(`(^|[/_-])[a-z]`)
	// irregular has the names that do not just start each word with a capital. Go offers no list of all.
	irregular = strings.NewReplacer("Us/", "US/", "/Utc", "/UTC", "/Uct", "/UCT", "/Gmt", "/GMT", "_Of_", "_of_", "_Es_", "_es_", "-Au-", "-au-",
		"Mcmurdo", "McMurdo", "Dumontdurville", "DumontDUrville")
	// unsettled would mean the server's own zone, or silently UTC.
	unsettled = lazy.Regexp(`(?i)^(|local|localtime|posixrules)$`)
)

// Named finds a zone by its name as people type it. The result's String is the proper spelling.
func Named(field string, given wire.String) (*time.Location, error) {
	typed := strings.ReplaceAll(string(given), " ", "_")
	for _, name := range []string{typed, irregular.Replace(wordStart().ReplaceAllStringFunc(strings.ToLower(typed), strings.ToUpper)), strings.ToUpper(typed)} {
		if found, err := time.LoadLocation(name); err == nil && !unsettled().MatchString(name) {
			return found, nil
		}
	}
	return nil, fault.Field(field, "must name a time zone, such as Europe/Paris")
}

// Wall is what a zone's clocks show at an instant, written as a time in UTC, where no hour is skipped or repeated.
func Wall(instant time.Time, in *time.Location) time.Time {
	return instant.UTC().Add(offset(instant, in))
}

// First is the inverse of Wall. Of a time that is shown twice it is the first, and of one that is skipped the end of the gap.
func First(wall time.Time, in *time.Location) time.Time {
	// No zone is as far from UTC, and none changes twice within it.
	const reach = 36 * time.Hour
	byOldOffset := wall.Add(-offset(wall.Add(-reach), in))
	byNewOffset := wall.Add(-offset(wall.Add(reach), in))
	for _, instant := range []time.Time{byOldOffset, byNewOffset} {
		if Wall(instant, in).Equal(wall) {
			return instant
		}
	}
	change, _ := byOldOffset.In(in).ZoneBounds()
	return change.UTC()
}

func offset(instant time.Time, in *time.Location) time.Duration {
	_, seconds := instant.In(in).Zone()
	return time.Duration(seconds) * time.Second
}

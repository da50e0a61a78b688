package schedule

import (
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/zone"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// Timing says when a schedule runs: by Cron, or once At.
type Timing struct {
	Cron     wire.String `json:"cron"`
	At       wire.Time   `json:"at" nullable:"true"`
	TimeZone wire.String `json:"timeZone"`
}

// TimingInput is a Timing as people write it.
type TimingInput struct {
	Cron     *wire.String `json:"cron,omitempty" nullable:"true" doc:"Five fields, or @hourly, @daily, @weekly, @monthly or @yearly."`
	At       *wire.String `json:"at,omitempty" nullable:"true" doc:"One time instead of cron, as 2030-01-31T09:00. With no offset it is in timeZone."`
	TimeZone wire.String  `json:"timeZone,omitempty" doc:"Such as America/New_York. Required, but for an at with an offset."`
}

// The 29th of February can be eight years away.
var parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).WithMaxSearchYears(9)

var (
	spacedComma = lazy.Regexp(` ?, ?`)
	longName    = lazy.Regexp(
		`\b(sunday|monday|tuesday|wednesday|thursday|friday|saturday|january|february|march|april|june|july|august|september|october|november|december)\b`,
	)
	starRange = lazy.Regexp(`[*?]-`)
	// The library knows more: a zone of its own, and intervals.
	plainCron = lazy.Regexp(`^(@(hourly|daily|midnight|weekly|monthly|yearly|annually)|[0-9a-z*?/,-]+( [0-9a-z*?/,-]+){4})$`)
)

// Over returns the timing after an edit. What the edit leaves out stays.
func (in TimingInput) Over(old Timing, now wire.Time) (t Timing, err error) {
	t = old
	if in.TimeZone != "" {
		named, err := zone.Named("timeZone", in.TimeZone)
		if err != nil {
			return t, err
		}
		t.TimeZone = wire.String(named.String())
	}
	line := wire.Edited(in.Cron, "")
	at := wire.Edited(in.At, "")
	switch {
	case line != "" && at != "":
		return t, fault.Field("at", "cannot be given together with cron")
	case at != "":
		t.At, err = ReadTime("at", at, t.TimeZone)
		if err == nil && t.At.Reached(now) && !t.At.Equal(old.At.Time) {
			err = fault.Field("at", "is %s, which has passed", t.At)
		}
		t.Cron = ""
	case line != "":
		t.At = wire.Time{}
		t.Cron, err = tidyCron(string(line), now)
		if err == nil {
			_, err = zone.Named("timeZone", t.TimeZone)
		}
	case in.Cron != nil || in.At != nil || (t.Cron == "" && t.At.IsZero()):
		err = fault.Field("cron", "is required, or at for one time")
	}
	return t, err
}

func tidyCron(typed string, now wire.Time) (wire.String, error) {
	if err := wire.Limit("cron", typed, wire.MaxID); err != nil {
		return "", err
	}
	text := strings.Join(strings.Fields(strings.ToLower(strings.TrimPrefix(typed, "\ufeff"))), " ")
	text = longName().ReplaceAllStringFunc(spacedComma().ReplaceAllString(text, ","), func(name string) string { return name[:3] })
	if !plainCron().MatchString(text) {
		return "", fault.Field(
			"cron",
			"must have five fields (minute, hour, day of month, month, day of week), or be @hourly, @daily, @weekly, @monthly or @yearly",
		)
	}
	if starRange().MatchString(text) {
		return "", fault.Field("cron", "has a range that begins with *. For every fifth, write */5")
	}
	text = withoutWholeSteps(text)
	parsed, err := parser.Parse(text)
	if err != nil {
		return "", fault.Field("cron", "cannot be read: %v", err)
	}
	if parsed.Next(now.UTC()).IsZero() {
		return "", fault.Field("cron", "names a day that never comes")
	}
	return wire.String(text), nil
}

// withoutWholeSteps writes */60 and the like, which cron takes and the library does not, as the one value that they reach.
func withoutWholeSteps(text string) string {
	fields := strings.Fields(text)
	for i, whole := range []struct{ step, first string }{{"*/60", "0"}, {"*/24", "0"}, {"*/31", "1"}, {"*/12", "1"}} {
		if i < len(fields) && fields[i] == whole.step {
			fields[i] = whole.first
		}
	}
	return strings.Join(fields, " ")
}

// ReadTime reads an ISO-8601 time. One with no offset is on the clocks of a zone.
func ReadTime(field string, typed, timeZone wire.String) (wire.Time, error) {
	text := strings.Replace(strings.ToUpper(string(typed)), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if instant, err := time.Parse(layout+"Z07:00", text); err == nil {
			return wire.At(instant), nil
		}
		if wall, err := time.Parse(layout, text); err == nil {
			in, err := zone.Named("timeZone", timeZone)
			if err != nil {
				return wire.Time{}, err
			}
			return wire.At(zone.First(wall, in)), nil
		}
	}
	return wire.Time{}, fault.Field(field, "must be a time such as 2030-01-31T09:00, with or without an offset")
}

// Calendar gives the first occurrence after a time, or the zero time when there is none.
type Calendar func(after wire.Time) wire.Time

// Calendar reads a timing that Over has checked.
func (t Timing) Calendar() (Calendar, error) {
	if t.Cron == "" {
		return func(after wire.Time) (next wire.Time) {
			if !t.At.Reached(after) {
				next = t.At
			}
			return next
		}, nil
	}
	in, err := zone.Named("timeZone", t.TimeZone)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(string(t.Cron))
	// The library counts in wall time, so that the rules for daylight saving are zone.First's alone.
	return func(after wire.Time) wire.Time {
		for wall := parsed.Next(zone.Wall(after.Time, in)); !wall.IsZero(); wall = parsed.Next(wall) {
			if instant := zone.First(wall, in); instant.After(after.Time) {
				return wire.At(instant)
			}
		}
		return wire.Time{}
	}, err
}

// After lists up to count occurrences after a time.
func (next Calendar) After(from wire.Time, count int) []wire.Time {
	times := []wire.Time{}
	for at := next(from); !at.IsZero() && len(times) < count; at = next(at) {
		times = append(times, at)
	}
	return times
}

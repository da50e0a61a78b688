package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Window is a span of whole hours. End is exclusive and may be past
// midnight; equal hours mean all day.
type Window struct {
	Start int `json:"start"`
	End   int `json:"end"`
	// Days limits the window to these weekdays; 0 is Sunday.
	Days []time.Weekday `json:"days,omitempty"`
	// Capabilities limits what the window governs.
	Capabilities Capabilities `json:"capabilities,omitempty"`
	// Outside is "approval" to hold, rather than deny, outside the window.
	Outside  string `json:"outside,omitempty"`
	TimeZone string `json:"timeZone,omitempty"`
	Label    string `json:"label,omitempty"`

	zone *time.Location
}

// UnmarshalJSON reads [start, end] or an object.
func (w *Window) UnmarshalJSON(data []byte) error {
	type fields Window
	var pair []int
	if json.Unmarshal(data, &pair) == nil && len(pair) == 2 {
		*w = Window{Start: pair[0], End: pair[1]}
	} else {
		*w = Window{Start: -1, End: -1}
		if err := json.Unmarshal(data, (*fields)(w)); err != nil {
			return fmt.Errorf("a window is [start, end] or an object: %w", err)
		}
	}
	return w.prepare()
}

func (w *Window) prepare() (err error) {
	switch {
	case min(w.Start, w.End) < 0 || max(w.Start, w.End) > 24:
		return errors.New("a window needs start and end, as whole hours from 0 to 24")
	case slices.ContainsFunc(w.Days, func(d time.Weekday) bool { return d < time.Sunday || d > time.Saturday }):
		return errors.New("days run from 0 (Sunday) to 6")
	case w.TimeZone != "":
		w.zone, err = time.LoadLocation(w.TimeZone)
	}
	return err
}

func (w Window) contains(now time.Time) bool {
	now = now.Local()
	if w.zone != nil {
		now = now.In(w.zone)
	}
	if len(w.Days) > 0 && !slices.Contains(w.Days, now.Weekday()) {
		return false
	}
	length := (w.End - w.Start + 24) % 24
	return length == 0 || (now.Hour()-w.Start+24)%24 < length
}

// Windows is open while any of its windows is.
type Windows []Window

// UnmarshalJSON reads one window or a list of them.
func (ws *Windows) UnmarshalJSON(data []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && (len(list) == 0 || strings.ContainsAny(string(list[0][:1]), "[{")) {
		return json.Unmarshal(data, (*[]Window)(ws))
	}
	*ws = make(Windows, 1)
	return json.Unmarshal(data, &(*ws)[0])
}

// UnmarshalText reads a setting: "9-18" or JSON.
func (ws *Windows) UnmarshalText(text []byte) error {
	var w Window
	if n, _ := fmt.Sscanf(strings.ReplaceAll(string(text), " ", "")+"\n", "%d-%d\n", &w.Start, &w.End); n == 2 {
		err := w.prepare()
		*ws = Windows{w}
		return err
	}
	return json.Unmarshal(text, ws)
}

func (ws Windows) limit(want Capability, now time.Time) limit {
	l := limit{dimension: dimensionTime, rule: "time.allowed-hours", source: "At this hour, the schedule"}
	for _, w := range ws {
		switch {
		case len(w.Capabilities) > 0 && !w.Capabilities.has(want):
		case w.contains(now):
			return limit{}
		case w.Outside == "approval":
			l.holds = true
		default:
			l.denies = true
		}
	}
	return l
}

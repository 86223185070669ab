package control

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// A Pin is an exact count, until a time.
type Pin struct {
	Written
	Replicas int32     `json:"replicas,omitempty"`
	Until    time.Time `json:"until,omitzero"`
}

// ParsePin reads "12 for 2h", counted from now, or "12 until <RFC 3339>".
func ParsePin(text string, now time.Time) (replicas int32, until time.Time, err error) {
	bad := fmt.Errorf(`%.60q is not a pin; write "12 for 2h" or "12 until %s", with a count from 1 to %d`,
		text, now.UTC().Add(2*time.Hour).Truncate(time.Hour).Format(time.RFC3339), settings.MaxCount)
	fields := strings.Fields(text)
	if len(fields) < 3 {
		return 0, time.Time{}, bad
	}
	if replicas, err = settings.ParseCount(fields[0]); err != nil {
		return 0, time.Time{}, bad
	}
	if until, ok := parseEnd(fields[1:], now); ok {
		return replicas, until, nil
	}
	return 0, time.Time{}, bad
}

// parseEnd reads the words of "for 2h" or "until <RFC 3339>".
func parseEnd(words []string, now time.Time) (time.Time, bool) {
	if len(words) < 2 {
		return time.Time{}, false
	}
	switch end := strings.Join(words[1:], " "); strings.ToLower(words[0]) {
	case "for":
		length, err := calendar.ParseDuration(end)
		return now.Add(length).UTC().Round(time.Second), err == nil && length > 0
	case "until":
		// The stored form has four digits for the year, and its zero means no end.
		until, err := time.Parse(time.RFC3339, end)
		return until.UTC(), err == nil && until.After(time.Time{}) && until.UTC().Year() <= 9999
	}
	return time.Time{}, false
}

func resolvePin(now time.Time, w Written, earlier *Pin) *Pin {
	pin := Pin{Written: w}
	if earlier != nil && earlier.Text == w.Text {
		pin = *earlier
	} else if replicas, until, err := ParsePin(w.Text, now); err != nil {
		pin.Problem = err.Error()
	} else {
		pin.Replicas, pin.Until = replicas, until
	}
	pin.Expired = pin.Problem == "" && !now.Before(pin.Until)
	return &pin
}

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
	switch end := strings.Join(fields[2:], " "); strings.ToLower(fields[1]) {
	case "for":
		if length, err := calendar.ParseDuration(end); err == nil && length > 0 {
			return replicas, now.Add(length).UTC().Round(time.Second), nil
		}
	case "until":
		// The stored form has four digits for the year.
		if until, err := time.Parse(time.RFC3339, end); err == nil && until.UTC().Year() >= 1 && until.UTC().Year() <= 9999 {
			return replicas, until.UTC(), nil
		}
	}
	return 0, time.Time{}, bad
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

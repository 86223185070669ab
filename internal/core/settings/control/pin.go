package control

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// A Pin is an exact count or a floor, until a time.
type Pin struct {
	Written
	Replicas int32     `json:"replicas,omitempty"`
	AtLeast  bool      `json:"atLeast,omitempty"`
	Until    time.Time `json:"until,omitzero"`
}

// Describe gives the count as "12" or "at least 12".
func (p Pin) Describe() string {
	if p.AtLeast {
		return fmt.Sprint("at least ", p.Replicas)
	}
	return fmt.Sprint(p.Replicas)
}

// ParsePin reads "12 for 2h", counted from now, or "12 until <RFC 3339>". Either may begin with "at least".
func ParsePin(text string, now time.Time) (pin Pin, err error) {
	bad := fmt.Errorf(`%.60q is not a pin; write "12 for 2h" or "12 until %s", with a count from 1 to %d`,
		text, now.UTC().Add(2*time.Hour).Truncate(time.Hour).Format(time.RFC3339), settings.MaxCount)
	fields := strings.Fields(text)
	if len(fields) > 2 && strings.EqualFold(fields[0]+" "+fields[1], "at least") {
		pin.AtLeast, fields = true, fields[2:]
	}
	if len(fields) < 3 {
		return Pin{}, bad
	}
	var ends bool
	pin.Until, ends = parseEnd(fields[1:], now)
	if pin.Replicas, err = settings.ParseCount(fields[0]); err != nil || !ends {
		return Pin{}, bad
	}
	return pin, nil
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
	} else if parsed, err := ParsePin(w.Text, now); err != nil {
		pin.Problem = err.Error()
	} else {
		pin.Replicas, pin.AtLeast, pin.Until = parsed.Replicas, parsed.AtLeast, parsed.Until
	}
	pin.Expired = pin.Problem == "" && !now.Before(pin.Until)
	return &pin
}

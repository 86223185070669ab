package control

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// maxReason bounds what a pause adds to the status, to Events and to the timetable.
const maxReason = 200

// A Pause stops all writes. It has no end where Until is zero.
type Pause struct {
	Written
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason,omitempty"`
}

// PauseText writes a pause as its annotation holds it.
func PauseText(until time.Time, reason string) (string, error) {
	text := "true"
	if !until.IsZero() {
		text = "until " + until.UTC().Format(time.RFC3339)
	}
	switch reason = strings.Join(strings.Fields(reason), " "); {
	case utf8.RuneCountInString(reason) > maxReason:
		return "", fmt.Errorf("it is longer than the limit of %d characters; shorten it", maxReason)
	case reason != "":
		text += ": " + reason
	}
	return text, nil
}

// resolvePause reads "true", "for 2h" or "until <RFC 3339>", each with an optional ": REASON".
func resolvePause(now time.Time, w Written, earlier *Pause) *Pause {
	end, reason, _ := strings.Cut(w.Text, ": ")
	pause := Pause{Written: w, Reason: fmt.Sprintf("%.*s", maxReason, strings.Join(strings.Fields(reason), " "))}
	if earlier != nil && earlier.Text == w.Text && earlier.Problem == "" {
		pause = *earlier
	} else if until, ok := parseEnd(strings.Fields(end), now); ok {
		pause.Until = until
	} else if !strings.EqualFold(end, "true") {
		pause.Problem = fmt.Sprintf(`%.40q is not valid; write "true", "for 2h" or "for 2h: a reason", or remove the annotation`, w.Text)
	}
	pause.Expired = !pause.Until.IsZero() && !now.Before(pause.Until)
	return &pause
}

// Describe says that it is paused, until when and why.
func (p *Pause) Describe(clock func(time.Time) string) string {
	text := "paused"
	if !p.Until.IsZero() {
		text += " until " + clock(p.Until)
	}
	if p.Reason != "" {
		text += fmt.Sprintf(" (%q)", p.Reason)
	}
	return text
}

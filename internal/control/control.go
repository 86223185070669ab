// Package control reads the annotations with which a person overrides a schedule.
package control

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/schedule"
)

// The annotations, which sit on the schedule's ConfigMap.
const (
	RollbackKey = settings.Prefix + "rollback-to"
	PinKey      = settings.Prefix + "pin"
	PausedKey   = settings.Prefix + "paused"
)

// Keys lists the annotations.
var Keys = []string{RollbackKey, PinKey, PausedKey}

// IsKey reports whether an annotation is a control.
func IsKey(key string) bool { return slices.Contains(Keys, key) }

// Controls are the annotations with their relative values resolved. They are stored, so that a
// restart does not extend a pin, nor a new plan move a rollback.
type Controls struct {
	Paused   *Written  `json:"paused,omitempty"`
	Pin      *Pin      `json:"pin,omitempty"`
	Rollback *Rollback `json:"rollback,omitempty"`
}

// Written is what all controls have in common.
type Written struct {
	// Text is the annotation's value, and Since is when it was first seen.
	Text  string    `json:"text"`
	Since time.Time `json:"since"`
	// Problem says what is wrong with Text, and what is valid.
	Problem string `json:"problem,omitempty"`
	// Expired is set once the control has run out. It then has no effect.
	Expired bool `json:"expired,omitempty"`
}

// InForce reports whether the control is valid, and has not run out.
func (w Written) InForce() bool { return w.Problem == "" && !w.Expired }

// Resolve reads the annotations. One whose text is unchanged keeps what it meant earlier.
// revisions returns the stored schedules, newest first, and is called only for a rollback.
func Resolve(now time.Time, annotations map[string]string, earlier Controls, revisions func() []*schedule.Schedule) Controls {
	var c Controls
	written := func(key string) Written {
		return Written{Text: strings.TrimSpace(annotations[key]), Since: now.UTC().Truncate(time.Second)}
	}
	if w := written(PausedKey); w.Text != "" && !strings.EqualFold(w.Text, "false") {
		if !strings.EqualFold(w.Text, "true") {
			w.Problem = fmt.Sprintf(`%.40q is not valid; write "true", or remove the annotation`, w.Text)
		}
		if c.Paused = &w; earlier.Paused != nil && earlier.Paused.Text == w.Text {
			c.Paused = earlier.Paused
		}
	}
	if w := written(PinKey); w.Text != "" {
		c.Pin = resolvePin(now, w, earlier.Pin)
	}
	if w := written(RollbackKey); w.Text != "" {
		c.Rollback = resolveRollback(now, w, earlier.Rollback, revisions())
	}
	return c
}

// IsPaused reports whether writes are to stop.
func (c Controls) IsPaused() bool { return c.Paused != nil && c.Paused.InForce() }

// Pinned returns the pinned count, or zero.
func (c Controls) Pinned() int32 {
	if c.Pin == nil || !c.Pin.InForce() {
		return 0
	}
	return c.Pin.Replicas
}

// Each returns the controls that are set, by annotation key.
func (c Controls) Each() map[string]Written {
	each := map[string]Written{}
	if c.Paused != nil {
		each[PausedKey] = *c.Paused
	}
	if c.Pin != nil {
		each[PinKey] = c.Pin.Written
	}
	if c.Rollback != nil {
		each[RollbackKey] = c.Rollback.Written
	}
	return each
}

// Describe says what a control that is in force does.
func (c Controls) Describe(key string) string {
	switch {
	case key == PinKey:
		return fmt.Sprintf("pinned at %d until %s", c.Pin.Replicas, c.Pin.Until.Format(time.RFC3339))
	case key == RollbackKey && c.Rollback.Revision == 0:
		return "rolled back to default-replicas, with no forecast"
	case key == RollbackKey:
		return fmt.Sprintf("rolled back to revision %d", c.Rollback.Revision)
	}
	return "paused, so nothing is changed"
}

// Malformed reports whether any control makes no sense.
func (c Controls) Malformed() bool {
	for _, written := range c.Each() {
		if written.Problem != "" {
			return true
		}
	}
	return false
}

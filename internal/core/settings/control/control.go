// Package control reads the annotations with which a person overrides a schedule.
package control

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/tidetable/tidetable/internal/core/settings"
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

// maxUnknown bounds what stray annotations add to the status.
const maxUnknown = 10

// IsKey reports whether an annotation is a control, or was meant as one.
func IsKey(key string) bool { return strings.HasPrefix(key, settings.Prefix) }

// Controls are the annotations with their relative values resolved. They are stored, so that a
// restart does not extend a pin, nor a new plan move a rollback.
type Controls struct {
	Paused   *Pause    `json:"paused,omitempty"`
	Pin      *Pin      `json:"pin,omitempty"`
	Rollback *Rollback `json:"rollback,omitempty"`
	// Unknown holds, by key, the annotations that have Tidetable's prefix and are no control.
	Unknown map[string]Written `json:"unknown,omitempty"`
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
		c.Paused = resolvePause(now, w, earlier.Paused)
	}
	if w := written(PinKey); w.Text != "" {
		c.Pin = resolvePin(now, w, earlier.Pin)
	}
	if w := written(RollbackKey); w.Text != "" {
		c.Rollback = resolveRollback(now, w, earlier.Rollback, revisions())
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !IsKey(key) || slices.Contains(Keys, key) || len(c.Unknown) == maxUnknown {
			continue
		}
		if c.Unknown == nil {
			c.Unknown = map[string]Written{}
		}
		w := written(key)
		c.Unknown[key] = Written{Text: fmt.Sprintf("%.60s", w.Text), Since: cmp.Or(earlier.Unknown[key].Since, w.Since), Problem: noSuchControl(key)}
	}
	return c
}

func noSuchControl(key string) string {
	if settings.IsKey(key) {
		return "this is a setting and no control; remove it, and annotate the workload instead"
	}
	distance := func(known string) int { return levenshtein.ComputeDistance(strings.ToLower(key), known) }
	nearest := slices.MinFunc(Keys, func(a, b string) int { return distance(a) - distance(b) })
	return "there is no such control; remove it, and write " + nearest + " if that was meant"
}

// Notes says what the controls do to a schedule's rows, with times in a zone.
func (c Controls) Notes(zone *time.Location) (notes []string) {
	clock := func(t time.Time) string { return t.In(zone).Format("Mon 2 Jan 2006 15:04 MST") }
	if c.IsPaused() {
		notes = append(notes, c.Paused.Describe(clock)+", so the rows below are not followed")
	}
	if c.Pinned() > 0 {
		notes = append(notes, c.Describe(PinKey, clock)+", whatever the rows below say")
	}
	if c.RolledBack() {
		notes = append(notes, c.Describe(RollbackKey, clock)+", in place of the rows below")
	}
	return notes
}

// IsPaused reports whether writes are to stop.
func (c Controls) IsPaused() bool { return c.Paused != nil && c.Paused.InForce() }

// RolledBack reports whether a rollback is in force.
func (c Controls) RolledBack() bool { return c.Rollback != nil && c.Rollback.InForce() }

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
	maps.Copy(each, c.Unknown)
	if c.Paused != nil {
		each[PausedKey] = c.Paused.Written
	}
	if c.Pin != nil {
		each[PinKey] = c.Pin.Written
	}
	if c.Rollback != nil {
		each[RollbackKey] = c.Rollback.Written
	}
	return each
}

// Equal goes by what was written and when, from which the rest follows.
func (c Controls) Equal(other Controls) bool {
	if c.isEmpty() || other.isEmpty() {
		return c.isEmpty() == other.isEmpty()
	}
	return maps.EqualFunc(c.Each(), other.Each(), func(a, b Written) bool {
		return a.Text == b.Text && a.Since.Equal(b.Since) && a.Problem == b.Problem && a.Expired == b.Expired
	})
}

func (c Controls) isEmpty() bool {
	return c.Paused == nil && c.Pin == nil && c.Rollback == nil && len(c.Unknown) == 0
}

// Describe says what a control that is in force does. clock writes its end.
func (c Controls) Describe(key string, clock func(time.Time) string) string {
	switch {
	case key == PinKey && c.Pin.AtLeast:
		return fmt.Sprintf("pinned to %s until %s", c.Pin.Describe(), clock(c.Pin.Until))
	case key == PinKey:
		return fmt.Sprintf("pinned at %d until %s", c.Pin.Replicas, clock(c.Pin.Until))
	case key == RollbackKey && c.Rollback.Revision == 0:
		return "rolled back to default-replicas, with no forecast"
	case key == RollbackKey:
		return fmt.Sprintf("rolled back to revision %d", c.Rollback.Revision)
	}
	return c.Paused.Describe(clock) + ", so nothing is changed"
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

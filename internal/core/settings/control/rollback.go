package control

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

// The words that rollback-to takes beside a revision.
const (
	Previous = "previous"
	Default  = "default"
)

// A Rollback puts an earlier revision in force, or no forecast at all.
type Rollback struct {
	Written
	// Revision is zero for no forecast at all.
	Revision int `json:"revision,omitempty"`
}

// ParseRollback returns the revision that the text names, or zero for default. revisions are newest first.
func ParseRollback(text string, revisions []*schedule.Schedule, now time.Time) (int, error) {
	cause := fmt.Sprintf("there is no revision %.40q", text)
	switch number, _ := strconv.Atoi(text); {
	case strings.EqualFold(text, Default):
		return 0, nil
	case strings.EqualFold(text, Previous):
		if previous := FindPrevious(revisions, now); previous != nil {
			return previous.Revision, nil
		}
		cause = "no earlier revision differs materially from the newest"
	case Find(revisions, number) != nil:
		if !Find(revisions, number).Expired(now) {
			return number, nil
		}
		cause = fmt.Sprintf("revision %d has run out", number)
	}
	valid := choices(revisions, now)
	if len(valid) == 1 {
		return 0, fmt.Errorf("%s; write %s, for no forecast at all", cause, Default)
	}
	return 0, fmt.Errorf("%s; write one of %s", cause, strings.Join(valid, ", "))
}

func choices(revisions []*schedule.Schedule, now time.Time) []string {
	var valid []string
	for _, revision := range revisions {
		if !revision.Expired(now) {
			valid = append(valid, strconv.Itoa(revision.Revision))
		}
	}
	if FindPrevious(revisions, now) != nil {
		valid = append(valid, Previous)
	}
	return append(valid, Default)
}

func resolveRollback(now time.Time, w Written, earlier *Rollback, revisions []*schedule.Schedule) *Rollback {
	rollback := Rollback{Written: w}
	if earlier != nil && earlier.Text == w.Text {
		rollback = *earlier
	} else if revision, err := ParseRollback(w.Text, revisions, now); err != nil {
		rollback.Problem = err.Error()
	} else {
		rollback.Revision = revision
	}
	if revision := Find(revisions, rollback.Revision); revision != nil && revision.Expired(now) {
		rollback.Expired = true
	}
	return &rollback
}

// InForce returns the schedule to follow, or nil for none. A revision that has been deleted gives
// none, since the newest is the one that the person wanted to leave.
func (c Controls) InForce(newest *schedule.Schedule, revisions func() []*schedule.Schedule) *schedule.Schedule {
	if !c.RolledBack() {
		return newest
	}
	return Find(revisions(), c.Rollback.Revision)
}

// Find returns the revision of that number, or nil.
func Find(revisions []*schedule.Schedule, number int) *schedule.Schedule {
	for _, revision := range revisions {
		if revision.Revision == number && number > 0 {
			return revision
		}
	}
	return nil
}

// FindPrevious returns the last revision that differs materially from the newest and has not run out, or nil.
// Most runs change a schedule by a pod here and there, and going back to one of those would change nothing.
func FindPrevious(revisions []*schedule.Schedule, now time.Time) *schedule.Schedule {
	for _, revision := range revisions[min(1, len(revisions)):] {
		if !revision.Expired(now) && differ(revisions[0], revision, now) {
			return revision
		}
	}
	return nil
}

// differ is true when trust differs, or within the next day one slot does by 2 pods and 30%, or all do by 10%.
func differ(newest, older *schedule.Schedule, now time.Time) bool {
	if !newest.Trusted || !older.Trusted {
		return newest.Trusted != older.Trusted
	}
	var apart, total int64
	first, _ := newest.Slot(now)
	for i := first; i < len(newest.Replicas) && newest.SlotStart(i).Sub(now) < 24*time.Hour; i++ {
		j, ok := older.Slot(newest.SlotStart(i))
		if !ok {
			continue
		}
		low, high := int64(min(newest.Replicas[i], older.Replicas[j])), int64(max(newest.Replicas[i], older.Replicas[j]))
		if high-low >= 2 && 10*(high-low) >= 3*high {
			return true
		}
		apart, total = apart+high-low, total+high
	}
	return 10*apart > total
}

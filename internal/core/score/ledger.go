package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/jsonlimit"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

const (
	// Format is the version of a stored Ledger.
	Format = 1
	// KeptDays is how many daily rows a ledger holds, which is 13 months and the one under way.
	KeptDays = 428
	// SlotStep is the length of a Slot.
	SlotStep = 5 * time.Minute
	// KeptSlots are a week and the day under way.
	KeptSlots = 8 * int(day/SlotStep)
	// KeptChanges is how many changes of the count are held.
	KeptChanges = 1000
	keptPending = 2880

	day = 24 * time.Hour
)

// ErrNewerFormat marks a ledger that a later release wrote, which is neither read nor overwritten.
var ErrNewerFormat = errors.New("written by a newer release")

// A Ledger is one workload's record of what was published against what came.
type Ledger struct {
	Format int `json:"format"`
	// It covers the time from Since up to Until.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Days are by UTC date, oldest first. One with no data at all has no row.
	Days []Day `json:"days,omitempty"`
	// Slot i begins at Start + i·SlotStep.
	Start time.Time `json:"start,omitzero"`
	Slots []Slot    `json:"slots,omitempty"`
	// Pending are published forecasts whose load has not all come yet.
	Pending []Published `json:"pending,omitempty"`
	Changes []Change    `json:"changes,omitempty"`
	// Metered is the last reading of the placeholders' meter.
	Metered float64 `json:"metered,omitempty"`
}

// A Day is the Tally of one UTC date.
type Day struct {
	Date time.Time `json:"date"`
	Tally
}

// A Slot is five minutes. Its loads are in replicas' requests.
type Slot struct {
	// Known is false where there is no usage data.
	Known bool `json:"known,omitempty"`
	// Peak is the highest load. Pods is the most that ran, and Replayed is the replay's last count.
	Peak     float32 `json:"peak,omitempty"`
	Pods     int32   `json:"pods,omitempty"`
	Replayed int32   `json:"replayed,omitempty"`
	// The rest are the highest that were published for it, if anything was.
	Expected float32 `json:"expected,omitempty"`
	Upper    float32 `json:"upper,omitempty"`
	Planned  int32   `json:"planned,omitempty"`
}

// A Change is a count that the applier decided, and why. Under an HPA it is that one's minimum.
type Change struct {
	At       time.Time     `json:"at"`
	From     int32         `json:"from"`
	Replicas int32         `json:"replicas"`
	Reason   decide.Reason `json:"reason"`
	Planned  int32         `json:"planned,omitempty"`
	Live     int32         `json:"live,omitempty"`
	Window   int32         `json:"window,omitempty"`
	UnderHPA bool          `json:"underHPA,omitempty"`
}

// ParseLedger reads a stored ledger.
func ParseLedger(data []byte) (Ledger, error) {
	var l Ledger
	err := jsonlimit.Unmarshal(data, jsonlimit.Limits{"days": KeptDays, "slots": KeptSlots, "changes": KeptChanges, "pending": keptPending}, &l)
	// A newer format may have other types and limits, so after an error its version is read alone.
	var header struct{ Format int }
	switch {
	case l.Format > Format || err != nil && json.Unmarshal(data, &header) == nil && header.Format > Format:
		return Ledger{}, ErrNewerFormat
	case err != nil:
		return Ledger{}, fmt.Errorf("not a ledger in JSON: %w", err)
	case l.Format < 1 || l.Since.IsZero() || l.Until.Before(l.Since):
		return Ledger{}, errors.New("it has no format, or no span")
	case slices.ContainsFunc(l.Pending, func(p Published) bool { return p.Step.Duration <= 0 || p.Step.Duration > day }):
		return Ledger{}, errors.New("a forecast in it has no step")
	}
	return l, nil
}

// DaysBack returns the start of so many UTC dates, of which the last is that of a time.
func DaysBack(now time.Time, days int) time.Time {
	return now.UTC().Truncate(day).AddDate(0, 0, 1-days)
}

// A Row is a Day, and the hours of it that the ledger covers and has no usage data for.
type Row struct {
	Day
	Missing float64 `json:"missingHours"`
}

// Rows returns one for every date that the ledger covers, from a midnight on.
func (l Ledger) Rows(from time.Time) (rows []Row) {
	first := calendar.Later(calendar.Later(from, DaysBack(l.Until, KeptDays)), l.Since.UTC().Truncate(day))
	for date := first; date.Before(l.Until); date = date.Add(day) {
		row := Row{Day: Day{Date: date}}
		if i, found := l.indexOf(date); found {
			row.Day = l.Days[i]
		}
		covered := min(l.Until.Sub(date), day) - max(l.Since.Sub(date), 0)
		row.Missing = max(0, (covered - time.Duration((row.Hours+row.Off)*float64(time.Hour))).Round(time.Second).Hours())
		rows = append(rows, row)
	}
	return rows
}

// Total adds up the days from a midnight on.
func (l Ledger) Total(from time.Time) (total Tally) {
	for _, row := range l.Rows(from) {
		total = total.Plus(row.Tally)
	}
	return total
}

// SlotAt returns the slot that holds a time, which is empty if the ledger has none.
func (l Ledger) SlotAt(t time.Time) Slot {
	if i := int(t.Sub(l.Start) / SlotStep); !t.Before(l.Start) && i < len(l.Slots) {
		return l.Slots[i]
	}
	return Slot{}
}

// ChangeAt returns the decision that stood at a time. It is false where that was not recorded.
func (l Ledger) ChangeAt(t time.Time) (Change, bool) {
	next := slices.IndexFunc(l.Changes, func(c Change) bool { return c.At.After(t) })
	switch {
	case next == 0 || len(l.Changes) == 0:
		return Change{}, false
	case next < 0:
		return l.Changes[len(l.Changes)-1], true
	}
	// More changes between two plans than the applier keeps leave a hole.
	return l.Changes[next-1], l.Changes[next].From == l.Changes[next-1].Replicas
}

// Note adds those of the applier's latest changes that are new.
func (l *Ledger) Note(changes []Change) {
	for _, change := range changes {
		if len(l.Changes) == 0 || change.At.After(l.Changes[len(l.Changes)-1].At) {
			l.Changes = append(l.Changes, change)
		}
	}
	l.Changes = l.Changes[max(0, len(l.Changes)-KeptChanges):]
}

func (l Ledger) indexOf(date time.Time) (int, bool) {
	return slices.BinarySearchFunc(l.Days, date, func(d Day, date time.Time) int { return d.Date.Compare(date) })
}

func (l *Ledger) dayOf(t time.Time) *Tally {
	date := t.UTC().Truncate(day)
	i, found := l.indexOf(date)
	if !found {
		l.Days = slices.Insert(l.Days, i, Day{Date: date})
	}
	return &l.Days[i].Tally
}

// slotOf returns one that nothing keeps for a time outside the week.
func (l *Ledger) slotOf(t time.Time) *Slot {
	i := int(t.Sub(l.Start) / SlotStep)
	if t.Before(l.Start) || i >= KeptSlots {
		return &Slot{}
	}
	l.Slots = append(l.Slots, make([]Slot, max(0, i+1-len(l.Slots)))...)
	return &l.Slots[i]
}

// forget keeps a ledger that is to reach a time within its bounds.
func (l *Ledger) forget(until time.Time) {
	l.Days = slices.DeleteFunc(l.Days, func(d Day) bool { return d.Date.Before(DaysBack(until, KeptDays)) })
	start := calendar.Later(l.Since, until.Add(-time.Duration(KeptSlots-1)*SlotStep)).UTC().Truncate(SlotStep)
	if start.After(l.Start) {
		l.Slots, l.Start = l.Slots[min(int(start.Sub(l.Start)/SlotStep), len(l.Slots)):], start
	}
}

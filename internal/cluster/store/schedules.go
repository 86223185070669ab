package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// These bound what a hand-made revisions field can unpack to.
const (
	maxRevisionsBytes = 2 << 20
	maxRevisions      = 64
)

// Schedule returns the newest schedule, or nil if none has been planned.
func (r Record) Schedule() (*schedule.Schedule, error) {
	text := r.ScheduleText()
	if text == "" {
		return nil, nil
	}
	s, err := schedule.Parse([]byte(text))
	switch {
	case errors.Is(err, schedule.ErrNewerFormat):
		return nil, fmt.Errorf("the schedule in ConfigMap %s was %w; upgrade Tidetable, or remove the key %s", r.Object.Name, err, scheduleKey)
	case err != nil:
		return nil, fmt.Errorf("the schedule in ConfigMap %s is malformed (%w); the planner's next run replaces it", r.Object.Name, err)
	}
	return s, nil
}

// ScheduleText returns the newest schedule unparsed.
func (r Record) ScheduleText() string { return r.data(scheduleKey) }

// timetable returns schedule.txt.
func timetable(s schedule.Schedule, controls control.Controls) string {
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		zone = time.UTC
	}
	s.Notes = append(controls.Notes(zone), s.Notes...)
	return s.Text()
}

// Revisions returns the schedules that can be read, newest first.
func (r Record) Revisions() []*schedule.Schedule {
	if r.Object == nil {
		return nil
	}
	var revisions []*schedule.Schedule
	if newest, _ := r.Schedule(); newest != nil {
		revisions = append(revisions, newest)
	}
	// Whatever came before any damage is still good.
	lines, _ := decompress(r.Object.BinaryData[revisionsKey], maxRevisionsBytes)
	for _, line := range bytes.SplitN(lines, []byte("\n"), maxRevisions) {
		if revision, err := schedule.Parse(line); err == nil {
			revisions = append(revisions, revision)
		}
	}
	return revisions
}

// Publish stores a schedule as the next revision, and thins the earlier ones. week is the ledger's totals, for the
// applier to export, and nil removes them.
func (r *Record) Publish(ctx context.Context, c client.Writer, s *schedule.Schedule, week *score.Tally) error {
	if _, err := r.Schedule(); errors.Is(err, schedule.ErrNewerFormat) {
		return err
	}
	status, _ := r.Status()
	earlier := r.Revisions()
	var inForce int
	controls := control.Resolve(s.PlannedAt, r.Object.Annotations, status.Controls, func() []*schedule.Schedule { return earlier })
	if controls.Rollback != nil {
		inForce = controls.Rollback.Revision
	}
	s.Revision = nextRevision(earlier, inForce, status.Revision)
	data, err := s.Marshal()
	if err != nil {
		return fmt.Errorf("the new schedule is unsound: %w", err)
	}
	packed, err := pack(thin(s, earlier, inForce))
	if err != nil {
		return err
	}
	return r.patch(ctx, c, func(object *corev1.ConfigMap) {
		object.Data[scheduleKey], object.Data[textKey] = string(data), timetable(*s, controls)
		delete(object.Data, weekKey)
		if totals, err := json.Marshal(week); err == nil && week != nil {
			object.Data[weekKey] = string(totals)
		}
		if object.BinaryData == nil {
			object.BinaryData = map[string][]byte{}
		}
		delete(object.BinaryData, revisionsKey)
		if len(earlier) > 0 {
			object.BinaryData[revisionsKey] = packed
		}
	})
}

// nextRevision uses no number again, even after the ConfigMap was deleted or spoilt. One that no planner could have
// counted to is passed over.
func nextRevision(earlier []*schedule.Schedule, used ...int) (next int) {
	const implausible = 1_000_000_000
	for _, revision := range earlier {
		used = append(used, revision.Revision)
	}
	for _, number := range used {
		if number < implausible {
			next = max(next, number)
		}
	}
	for next++; slices.Contains(used, next); {
		next++
	}
	return next
}

// thin keeps the last three revisions, then the first of every 2 hours for 6 and of every 6 hours
// for 30. It spares the one in force, and the one that "previous" would name.
func thin(newest *schedule.Schedule, earlier []*schedule.Schedule, inForce int) []*schedule.Schedule {
	now := newest.PlannedAt
	previous := control.FindPrevious(append([]*schedule.Schedule{newest}, earlier...), now)
	var kept []*schedule.Schedule
	for i, revision := range earlier {
		age, period := now.Sub(revision.PlannedAt), 6*time.Hour
		if age < 6*time.Hour {
			period = 2 * time.Hour
		}
		first := i == len(earlier)-1 || !earlier[i+1].PlannedAt.Truncate(period).Equal(revision.PlannedAt.Truncate(period))
		if i < 3 || first && age < 30*time.Hour || revision == previous || revision.Revision == inForce {
			kept = append(kept, revision)
		}
	}
	return kept
}

// pack writes a schedule a line, without the forecasts, which only the newest needs.
func pack(revisions []*schedule.Schedule) ([]byte, error) {
	var lines []byte
	for _, revision := range revisions {
		line, err := withoutForecasts(*revision)
		if err != nil {
			return nil, err
		}
		lines = append(append(lines, line...), '\n')
	}
	return compress(lines)
}

func withoutForecasts(s schedule.Schedule) ([]byte, error) {
	s.Targets = slices.Clone(s.Targets)
	for i := range s.Targets {
		s.Targets[i].Expected, s.Targets[i].Upper, s.Targets[i].Weights = nil, nil, nil
		if auto := s.Targets[i].Auto; auto != nil {
			s.Targets[i].Auto = new(*auto)
			s.Targets[i].Auto.Floor = nil
		}
		if guard := s.Targets[i].Guard; guard != nil {
			s.Targets[i].Guard = new(*guard)
			s.Targets[i].Guard.Curve = nil
		}
	}
	return s.Marshal()
}

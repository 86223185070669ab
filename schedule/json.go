package schedule

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidetable/tidetable/internal/core/jsonlimit"
)

const (
	format = 1
	// storedForecast is how many forecast values are kept for display: two days at 5 minutes.
	storedForecast = 576
	maxTargets     = 10
	maxStep        = 24 * time.Hour
	maxLearnt      = 24 * time.Hour
)

// limits are for the lists that may be longer than most, and for the one whose entries are largest.
var limits = jsonlimit.Limits{
	"replicas": MaxSlots, "drivers": MaxSlots, "expected": MaxSlots, "upper": MaxSlots, "headroom": MaxSlots, "floor": MaxSlots, "targets": maxTargets,
}

// ErrNewerFormat marks a schedule that a later release wrote. It must be neither followed nor overwritten.
var ErrNewerFormat = errors.New("written in a newer format than this release reads")

type stored struct {
	Format int `json:"format"`
	Schedule
}

// Marshal returns the text of schedule.json. It refuses a schedule that Parse would.
func (s *Schedule) Marshal() ([]byte, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	out := stored{Format: format, Schedule: *s}
	out.PlannedAt, out.Start = s.PlannedAt.UTC(), s.Start.UTC()
	out.Targets = slices.Clone(s.Targets)
	for i := range out.Targets {
		t := &out.Targets[i]
		t.MAPE, t.WAPE, t.Coverage = round(t.MAPE), round(t.WAPE), round(t.Coverage)
		t.Expected, t.Upper = abridge(t.Expected, storedForecast), abridge(t.Upper, storedForecast)
		if t.Auto != nil {
			t.Auto = new(*t.Auto)
			t.Auto.Headroom, t.Auto.Floor = abridge(t.Auto.Headroom, MaxSlots), abridge(t.Auto.Floor, storedForecast)
		}
	}
	data, err := json.Marshal(out)
	if err != nil {
		return nil, err
	}
	return data, jsonlimit.Check(data, limits)
}

// Parse reads the text of schedule.json. Every method is safe on the schedule that it returns.
func Parse(data []byte) (*Schedule, error) {
	// The version is read alone, since a newer format may give other fields other types.
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, fmt.Errorf("not a schedule in JSON: %w", err)
	}
	if header.Format > format {
		return nil, fmt.Errorf("%w (%d, not %d)", ErrNewerFormat, header.Format, format)
	}
	if header.Format < 1 {
		return nil, errors.New(`it has no "format" version`)
	}
	if err := jsonlimit.Check(data, limits); err != nil {
		return nil, err
	}
	var in stored
	if err := json.Unmarshal(data, &in); err != nil {
		return nil, fmt.Errorf("not a schedule in JSON: %w", err)
	}
	if err := in.check(); err != nil {
		return nil, err
	}
	return &in.Schedule, nil
}

func (s *Schedule) check() error {
	slots := len(s.Replicas)
	switch {
	case slots > MaxSlots:
		return fmt.Errorf("it has %d slots, and the limit is %d", slots, MaxSlots)
	case len(s.Targets) > maxTargets:
		return fmt.Errorf("it has %d targets, and the limit is %d", len(s.Targets), maxTargets)
	case slots == 0 && s.Trusted:
		return errors.New("it is trusted but has no slots")
	case slots > 0 && s.Start.IsZero():
		return errors.New("it has slots but no start")
	case slots > 0 && (s.Step.Duration < time.Second || s.Step.Duration > maxStep):
		return fmt.Errorf("its step of %s is outside 1s to 24h", s.Step)
	case slots > 0 && slices.Min(s.Replicas) < 0:
		return errors.New("it has a negative replica count")
	case len(s.Drivers) != 0 && len(s.Drivers) != slots:
		return fmt.Errorf("it has %d drivers for %d slots", len(s.Drivers), slots)
	case len(s.Drivers) != 0 && (slices.Min(s.Drivers) < 0 || slices.Max(s.Drivers) >= len(s.Targets)):
		return errors.New("a driver names no target")
	case slices.ContainsFunc(s.Targets, func(t Target) bool { return t.Auto != nil && !t.Auto.sound() }):
		return errors.New("its automatic headroom is negative, or its utilization is outside 0.1 to 1")
	case slices.ContainsFunc(s.Targets, func(t Target) bool { return t.Guard != nil && !t.Guard.sound() }):
		return errors.New("its guard has no limit above zero")
	case s.Requests != nil && slices.ContainsFunc(s.Requests.Sizes, Request.unsound):
		return errors.New("a request is not an amount of cpu or memory")
	}
	for _, learnt := range []Duration{s.TimeToStart, s.ScaleDownDelay} {
		if learnt.Duration < 0 || learnt.Duration > maxLearnt {
			return fmt.Errorf("its learnt delay of %s is outside 0s to 24h", learnt)
		}
	}
	return nil
}

func abridge(values []float64, most int) []float64 {
	out := make([]float64, min(len(values), most))
	for i := range out {
		out[i] = round(values[i])
	}
	return out
}

// round keeps three significant digits.
func round(value float64) float64 {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	if err != nil {
		return value
	}
	return rounded
}

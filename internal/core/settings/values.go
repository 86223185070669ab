package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner/forecast"
)

const auto = "auto"

// ParseCount reads a replica count.
func ParseCount(text string) (int32, error) {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || count < 1 || count > MaxCount {
		return 0, fmt.Errorf("%q is not a replica count; write a whole number from 1 to %d", text, MaxCount)
	}
	return int32(count), nil
}

func parseChoice(text, yes, no string) (bool, error) {
	if !strings.EqualFold(text, yes) && !strings.EqualFold(text, no) {
		return false, fmt.Errorf("%q is not a choice; write %s or %s", text, yes, no)
	}
	return strings.EqualFold(text, yes), nil
}

// parsePercent returns a fraction. Without the sign, a number below 1 is a fraction and one above it a percentage.
func parsePercent(text string, lowest, highest float64) (float64, error) {
	number, signed := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !signed && percent == 1 {
		return 0, fmt.Errorf("%q could be 1%% or 100%%; add the percent sign", text)
	}
	if !signed && percent < 1 {
		percent *= 100
	}
	if within := percent >= lowest && percent <= highest; err != nil || !within {
		return 0, fmt.Errorf("%q is out of range; write a percentage from %g%% to %g%%", text, lowest, highest)
	}
	// Dividing by 100 would make 99.9% a hair more than 0.999.
	return math.Round(percent*1e6) / 1e8, nil
}

func parseBetween(text string, shortest, longest time.Duration) (time.Duration, error) {
	d, err := calendar.ParseDuration(text)
	if err == nil && (d < shortest || d > longest) {
		err = fmt.Errorf("%s is past the limit; write a duration from %s to %s", text, calendar.Brief(shortest), calendar.Brief(longest))
	}
	return d, err
}

func parseDelay(text string) (time.Duration, error) {
	if strings.EqualFold(text, auto) {
		return Auto, nil
	}
	return parseBetween(text, 0, 6*time.Hour)
}

func parseStep(text string) (time.Duration, error) {
	if strings.EqualFold(text, auto) {
		return 0, nil
	}
	step, err := parseBetween(text, time.Second, time.Hour)
	if err == nil && (step%time.Second != 0 || calendar.Day%step != 0) {
		err = fmt.Errorf("%s is not whole seconds that divide a day; write such as 5s, 1m, 5m or 30m", text)
	}
	return step, err
}

func parseSeasonalities(text string) ([]time.Duration, error) {
	if strings.EqualFold(text, auto) {
		return nil, nil
	}
	const most = 5
	var periods []time.Duration
	for part := range strings.SplitSeq(text, ",") {
		period, err := parseBetween(strings.TrimSpace(part), 10*time.Second, 31*calendar.Day)
		if err != nil {
			return nil, err
		}
		if periods = append(periods, period); len(periods) > most {
			return nil, fmt.Errorf("it has more than the limit of %d periods; remove some", most)
		}
	}
	slices.Sort(periods)
	return slices.Compact(periods), nil
}

func parseModel(text string) (string, error) {
	name := strings.ToLower(text)
	if name != auto && !slices.Contains(forecast.Models(), name) {
		return "", fmt.Errorf("%q is not a model; write one of %s", text, strings.Join(forecast.Models(), ", "))
	}
	return name, nil
}

func parseContainer(text string) (string, error) {
	if len(validation.IsDNS1123Label(text)) > 0 {
		return "", fmt.Errorf("%q is not a container's name; copy one from the pod template", text)
	}
	return text, nil
}

package backtest

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// Percent writes a share of demand with the digits that matter at its size.
func Percent(share float64) string {
	switch {
	case share == 0:
		return "0%"
	case share < 0.000005:
		return "<0.001%"
	case share < 0.001:
		return fmt.Sprintf("%.3f%%", 100*share)
	case share < 0.1:
		return fmt.Sprintf("%.2f%%", 100*share)
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// Amount writes pod-hours or minutes, with a decimal only where there are few.
func Amount(v float64) string {
	if v > 0 && v < 10 {
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

func costAgainst(ours, theirs Figures) string {
	switch change := math.Round(100 * (ours.PodHours/theirs.PodHours - 1)); {
	case change > 0:
		return fmt.Sprintf("%.0f%% more pod-hours", change)
	case change < 0:
		return fmt.Sprintf("%.0f%% fewer pod-hours", -change)
	}
	return "the same pod-hours"
}

// TargetsText writes targets as their setting takes them.
func TargetsText(targets []settings.Target) string {
	number := func(v float64) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	var parts []string
	for _, target := range targets {
		value := number(target.Amount)
		switch {
		case target.Capacity > 0:
			value = number(target.Capacity)
		case target.Auto:
			value = "auto"
		case target.Share > 0:
			value = number(100*target.Share) + "%"
		case target.Name == settings.CPU:
			value = number(1000*target.Amount) + "m"
		case target.Name == settings.Memory:
			value = number(target.Amount/(1<<20)) + "Mi"
		}
		parts = append(parts, target.Name+"="+value)
	}
	return strings.Join(parts, ",")
}

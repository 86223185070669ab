package account

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tidetable/tidetable/internal/core/score"
)

const (
	byNamespace = "namespace"
	byMonth     = "month"
	byLabel     = "label="
	// noLabel is no label's value.
	noLabel = "(none)"
)

// A group is the total of the days that share a value for each --by. Its JSON form is public.
type group struct {
	Keys []string `json:"keys"`
	figures
}

func checkGrouping(by []string) error {
	for _, one := range by {
		key, isLabel := strings.CutPrefix(one, byLabel)
		if one != byNamespace && one != byMonth && (!isLabel || len(validation.IsQualifiedName(key)) > 0) {
			return fmt.Errorf("--by %q: write namespace, month, or a label's key as in label=team", one)
		}
	}
	return nil
}

func (s *fleetReport) group(by []string, prices score.Prices) {
	s.by = by
	if len(by) == 0 {
		return
	}
	days := map[string][]score.Row{}
	for _, e := range s.Items {
		for _, day := range e.Days {
			var keys []string
			for _, one := range by {
				own := map[string]string{byNamespace: e.namespace, byMonth: day.Date.Format("2006-01")}[one]
				keys = append(keys, cmp.Or(own, e.labels[strings.TrimPrefix(one, byLabel)], noLabel))
			}
			// No key holds a space.
			days[strings.Join(keys, " ")] = append(days[strings.Join(keys, " ")], day)
		}
	}
	for _, keys := range slices.Sorted(maps.Keys(days)) {
		s.Groups = append(s.Groups, &group{strings.Fields(keys), figuresOf(days[keys], prices)})
	}
}

func (s *fleetReport) groupNames() (names []string) {
	for _, one := range s.by {
		names = append(names, strings.TrimPrefix(one, byLabel))
	}
	return names
}

// writeCSV has a row for each group, or else each workload, and no total. Names and labels begin with a letter or a digit, so no cell is a formula.
func (s *fleetReport) writeCSV(out io.Writer, prices score.Prices) error {
	names, groups := s.groupNames(), s.Groups
	if len(s.by) == 0 {
		names = []string{"workload"}
		for _, e := range s.Items {
			groups = append(groups, &group{[]string{e.Name}, figuresOf(e.Days, prices)})
		}
	}
	rows := [][]string{append(names, "hours", "observedHours", "offHours", "missingHours", "coreHours", "gibHours", "cost", "served", "minutesShort",
		"savedCoreHours", "savedGibHours", "savedCost", "wouldSaveCoreHours", "wouldSaveGibHours", "wouldSaveCost")}
	for _, g := range groups {
		row, would := slices.Clone(g.Keys), cmp.Or(g.WouldHave, &score.Comparison{})
		served := &g.Tidetable.Served
		if g.Tidetable.Demand == 0 {
			served = nil
		}
		for _, value := range []*float64{
			&g.Hours, &g.ObservedHours, &g.OffHours, &g.MissingHours, &g.Tidetable.CoreHours, &g.Tidetable.GiBHours, g.Tidetable.Cost, served, &g.Tidetable.MinutesShort,
			&g.Saving.CoreHours, &g.Saving.GiBHours, g.SavedCost, &would.Saving.CoreHours, &would.Saving.GiBHours, would.SavedCost,
		} {
			cell := ""
			if value != nil {
				cell = strconv.FormatFloat(math.Round(*value*1e5)/1e5+0, 'f', -1, 64)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(out).WriteAll(rows)
}

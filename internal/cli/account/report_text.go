package account

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

const (
	timeLayout = "2 Jan 2006 15:04 MST"
	// Each rollout leaves a few minutes without data, which is not worth a remark.
	remarkableGap = 15 * time.Minute

	method = "Reserved and used are core-hours, and so is the saving unless prices are given. It is against a replay of what each workload " +
		"ran before: its HPA, or a fixed count. A row that says \"would have\" was in observe mode, so there Tidetable is the replay, and no total counts it. " +
		"Served is the share of demand that fitted in the pods' requests, which is only a proxy for latency. Short is the minutes in which " +
		"some did not, or pods were at their CPU limit. Error is that of the published forecasts, and held is how often their upper bound did."
)

// sentence takes what the rival is called where it ran, and where it is a replay.
func (f figures) sentence(ran, replayed string) string {
	if f.onlyObserved {
		return money.Sentence(*f.WouldHave, true, ran)
	}
	text := money.Sentence(f.Comparison, false, replayed)
	if f.WouldHave != nil {
		text += " Apart from that, observe mode would have saved " + money.Saved(*f.WouldHave) + "."
	}
	return text
}

func (s *fleetReport) headline() string {
	if s.Total.Hours+s.Total.Placeholders.PodHours == 0 {
		return "Nothing has been recorded yet. The planner starts a ledger at its first run, and adds to it at each later one." + s.Total.uncounted()
	}
	text := fmt.Sprintf("From %s to %s, %s", s.From.UTC().Format(timeLayout), s.To.UTC().Format(timeLayout), s.Total.sentence("what ran", "a replay of what it replaced"))
	if held := s.Total.Placeholders; held.PodHours > 0 {
		text += fmt.Sprintf(" That counts %s core-hours of placeholders.", money.Amount(held.CoreHours))
	}
	return text + s.Total.uncounted()
}

// uncounted says how much of the time is in no figure.
func (f figures) uncounted() (text string) {
	all := f.Hours + f.MissingHours + f.OffHours
	if f.MissingHours > 0 {
		text += fmt.Sprintf(" Usage is unknown for %.1f%% of the time.", max(0.1, 100*f.MissingHours/all))
	}
	if f.OffHours > 0 {
		text += fmt.Sprintf(" Tidetable was not in charge for %.1f%% of the time, which is not counted.", max(0.1, 100*f.OffHours/all))
	}
	return text
}

func (s *fleetReport) rows() [][]string {
	rows := [][]string{{cmp.Or(strings.Join(s.groupNames(), " "), "Workload"), "Reserved", "Used", "Saved", "Served", "Short", "Error", "Held", "Note"}}
	for _, e := range s.Items {
		if len(s.by) == 0 {
			rows = append(rows, append(e.cells(e.Name), e.note()))
		}
	}
	for _, g := range s.Groups {
		var note string
		if g.WouldHave != nil {
			note = "some observed"
		}
		rows = append(rows, append(g.cells(strings.Join(g.Keys, " ")), note))
	}
	return append(rows, append(s.Total.cells("TOTAL"), ""))
}

func (f figures) cells(name string) []string {
	if f.Hours == 0 || f.onlyObserved && f.Rival.PodHours == 0 {
		return []string{name, "-", "-", "-", "-", "-", "-", "-"}
	}
	percent := func(format string, share *float64) string {
		if share == nil {
			return "-"
		}
		return fmt.Sprintf(format, 100**share)
	}
	used := "-"
	if f.UsedCoreHours > 0 {
		used = money.Amount(f.UsedCoreHours)
	}
	return []string{
		name, money.Amount(f.Tidetable.CoreHours), used, money.Saved(f.Comparison), money.Served(f.Tidetable.Served),
		fmt.Sprintf("%.0fm", f.Tidetable.MinutesShort), percent("%.1f%%", f.ForecastError), percent("%.0f%%", f.ForecastCoverage),
	}
}

func (e *entry) note() string {
	var notes []string
	switch {
	case e.Error != "":
		return "unreadable"
	case e.onlyObserved:
		notes = append(notes, "would have")
	case e.Hours == 0:
		notes = append(notes, "no record yet")
	}
	if e.AsleepHours > 0 {
		notes = append(notes, fmt.Sprintf("slept %.0f%%", 100*e.AsleepHours/e.Hours))
	}
	if e.gaps() != "" {
		notes = append(notes, "gaps")
	}
	return strings.Join(notes, ", ")
}

// gaps names the days with missing data.
func (e *entry) gaps() string {
	const named = 5
	var days []string
	for _, day := range e.Days {
		if missing := time.Duration(day.Missing * float64(time.Hour)).Round(time.Minute); missing >= remarkableGap {
			days = append(days, fmt.Sprintf("%s on %s", calendar.Brief(missing), day.Date.Format("2 Jan")))
		}
	}
	if len(days) > named {
		days = append(days[:named], "some of "+term.Counted(len(days)-named, "later day"))
	}
	return strings.Join(days, ", ")
}

func (s *fleetReport) text() string {
	var objectives, advice, gaps []string
	for _, e := range s.Items {
		if kept := e.objective(); kept != "" {
			objectives = append(objectives, e.Name+": "+kept)
		}
		if e.Advice != "" {
			advice = append(advice, e.Name+": "+e.Advice)
		}
		if missing := e.gaps(); missing != "" {
			gaps = append(gaps, e.Name+": "+missing)
		}
	}
	return term.Fill("", s.headline()) + "\n" + term.Table(s.rows()) + term.Listed("Objectives", objectives) + term.Listed("Advice", advice) +
		term.Listed("Missing data, which no figure counts", gaps) + "\n" + term.Fill("", method)
}

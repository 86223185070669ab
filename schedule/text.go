package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"
)

const (
	// maxRows keeps the timetable of a short cycle, with thousands of changes, fit to read.
	maxRows = 300
	width   = 74
)

// Text returns schedule.txt: the timetable for a person, in the schedule's time zone.
func (s *Schedule) Text() string {
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		zone = time.UTC
	}
	var b strings.Builder
	field(&b, "Revision", fmt.Sprintf("%d, planned %s", s.Revision, s.PlannedAt.In(zone).Format("Mon 2 Jan 2006 15:04 MST")))
	verdict := "no"
	if s.Trusted {
		verdict = "yes"
	}
	field(&b, "Trusted", verdict+": "+s.Why)
	for _, target := range s.Targets {
		field(&b, "Target", target.describe())
		if target.Guard != nil || target.Backlog != nil {
			field(&b, "Limit", target.Limit())
		}
		if target.Auto != nil {
			field(&b, "Auto", target.Choice())
		}
	}
	if s.TimeToStart.Duration > 0 {
		field(&b, "Learnt", "pods take "+s.TimeToStart.String()+" to start and serve, so each rise begins that early")
	}
	if s.ScaleDownDelay.Duration > 0 {
		field(&b, "Learnt", "a scale-down delay of "+s.ScaleDownDelay.String())
	}
	if s.Requests != nil {
		for _, size := range s.Requests.Sizes {
			field(&b, "Request", size.String())
		}
		for _, why := range s.Requests.LeftAlone {
			field(&b, "Request", why)
		}
	}
	for _, note := range s.Notes {
		field(&b, "Note", note)
	}
	if len(s.Replicas) > 0 {
		s.writeRows(&b, zone)
	}
	return b.String()
}

func (s *Schedule) writeRows(b *strings.Builder, zone *time.Location) {
	layout := "Mon 02 Jan 15:04 MST"
	if s.Step.Duration%time.Minute != 0 {
		layout = "Mon 02 Jan 15:04:05 MST"
	}
	column := max(len(layout)+2, len(zone.String())+len("FROM ()"))
	fmt.Fprintf(b, "\n%-*s REPLICAS  FOR\n", column, "FROM ("+zone.String()+")")
	changes := s.Changes()
	for _, change := range changes[:min(len(changes), maxRows)] {
		row := fmt.Sprintf("%-*s %8d  %s", column, change.At.In(zone).Format(layout), change.Replicas, change.Target)
		// A space at the end of a line would make kubectl print the whole text as one quoted string.
		b.WriteString(strings.TrimSpace(row) + "\n")
	}
	if len(changes) > maxRows {
		fmt.Fprintf(b, "(%d more changes are in schedule.json)\n", len(changes)-maxRows)
	}
	fmt.Fprintf(b, "%-*s %8s\n", column, s.End().In(zone).Format(layout), "ends")
}

func (t Target) describe() string {
	text := fmt.Sprintf("%s at %s of %s a replica", t.Name, t.Format(t.Amount), t.Format(t.Request))
	if t.Auto != nil {
		text = fmt.Sprintf("%s at auto, of %s a replica", t.Name, t.Format(t.Request))
	}
	if t.FixedPart > 0 {
		text += fmt.Sprintf(", %s of it fixed", t.Format(t.FixedPart))
	}
	if t.LeftOut {
		return text + "; left out, as the fixed part nearly fills it"
	}
	if t.Model == "" {
		return text
	}
	text += "; model " + t.Model
	for i, cycle := range t.Cycles {
		if i == 0 {
			text += "; cycles"
		}
		text += " " + cycle.String()
	}
	if !t.Validated() {
		return text + "; not validated, as the history is too short"
	}
	return text + fmt.Sprintf("; error %.1f%% WAPE, %.1f%% MAPE; upper bound held %.0f%%", 100*t.WAPE, 100*t.MAPE, 100*t.Coverage)
}

// Format writes an amount of the target's measure in its usual unit, such as 140m or 358Mi.
func (t Target) Format(amount float64) string {
	switch {
	case t.Name == "cpu" && amount < 1:
		return strconv.FormatFloat(round(amount*1000), 'f', -1, 64) + "m"
	case t.Name == "memory":
		return strconv.FormatFloat(round(amount/(1<<20)), 'f', -1, 64) + "Mi"
	}
	return strconv.FormatFloat(round(amount), 'f', -1, 64)
}

// field writes a labelled paragraph, wrapped so that kubectl's indented output fits 80 columns.
func field(b *strings.Builder, label, text string) {
	const indent = "          "
	lines := wordwrap.WrapString(strings.Join(strings.Fields(text), " "), width-uint(len(indent)))
	b.WriteString(strings.TrimRight(fmt.Sprintf("%-*s", len(indent), label+":")+strings.ReplaceAll(lines, "\n", "\n"+indent), " ") + "\n")
}

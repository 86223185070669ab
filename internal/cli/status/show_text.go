package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/draw/guardchart"
	"github.com/tidetable/tidetable/internal/draw/termchart"
)

const (
	chartColumns = 72
	chartRows    = 8
	// previewRows keeps a preview on one screen or two.
	previewRows = 12
)

// A fact is a labelled line of show, in the terminal and in the report.
type fact struct{ label, text string }

// text puts the chart first, so that the answer is what stays on a short screen.
func (v *view) text() string {
	blocks := []string{guardchart.Text(v.subject.Guarded(), v.subject.Policy.Settings.Guard), v.chart()}
	if v.Preview != nil {
		blocks = append(blocks, v.timetable())
	}
	head := term.Fill("", v.headline())
	for _, f := range v.facts() {
		head += term.Labelled(f.label, f.text)
	}
	var tail, text string
	for _, f := range v.causes() {
		tail += term.Labelled(f.label, f.text)
	}
	for _, block := range append(blocks, head, v.termsTable(), tail) {
		if block != "" {
			text += "\n" + block
		}
	}
	return text[1:]
}

func (v *view) chart() string {
	c := v.subject.Curves(v.from, v.to, chartColumns, v.pasts)
	cursor := v.at.In(v.subject.Zone()).Format("15:04 MST")
	return termchart.Chart{
		From: c.From.In(v.subject.Zone()), Step: c.Step, Cursor: v.at, CursorName: cursor, Rows: chartRows,
		Series: []termchart.Series{
			{Name: v.forecastName(), Values: c.Forecast, Mark: '░', Filled: true},
			{Name: "load", Values: c.Load, Mark: '▓', Filled: true},
			{Name: "planned", Values: c.Planned, Mark: '─'},
			{Name: "replicas", Values: c.Replicas, Mark: '━'},
		},
	}.String()
}

func (v *view) forecastName() string {
	if s := v.subject; s.Newest != nil && (v.Schedule == nil || v.Schedule.Revision != s.Newest.Revision || !s.Newest.Trusted && !s.Newest.Outrun) {
		return "unused forecast"
	}
	return "forecast"
}

func (v *view) headline() string {
	s := v.subject
	if p := v.Preview; p != nil {
		return fmt.Sprintf("%s on %s: %s planned (%s). Live usage may add to that.", s.Key(), s.Clock(p.At), term.Counted(int(p.Replicas), "replica"), p.Reason)
	}
	text := fmt.Sprintf("%s has %s, %d Ready.", s.Key(), term.Counted(int(v.Replicas), "replica"), v.Ready)
	switch {
	case v.Reason != inspect.NoDecision && v.HPA != "" && v.Decision.Write:
		return fmt.Sprintf("%s Tidetable's floor is %d. %s: %s.", text, v.Decision.Replicas, v.Reason, s.Meaning(v.Reason))
	case v.Reason != inspect.NoDecision:
		return fmt.Sprintf("%s %s: %s.", text, v.Reason, s.Meaning(v.Reason))
	case v.Applier.State == inspect.Absent:
		return fmt.Sprintf("%s It is NOT being scaled: %s.", text, v.Applier.Absence(s.Now))
	}
	return text + " No applier has decided for it yet; check that one serves its namespace."
}

func (v *view) facts() (facts []fact) {
	s := v.subject
	if cause, fix := s.LeftOut(); cause != "" {
		facts = append(facts, fact{"Opt-in", "it " + cause + ": " + v.flags.FixInSameCluster(fix)})
	}
	if v.HPAReason != "" {
		facts = append(facts, fact{"HPA", v.HPAReason})
	}
	for _, o := range v.Overrides {
		if v.Preview != nil && !o.Until.IsZero() && !o.Until.After(v.at) {
			continue
		}
		if o.State == inspect.Pending {
			o.Effect += "; the applier has not taken this up"
		}
		facts = append(facts, fact{"Override", o.Effect})
	}
	if r := v.Schedule; r != nil {
		facts = append(facts, fact{"Schedule", fmt.Sprintf("revision %d, %s", r.Revision, describeTrust(s, *r))})
	}
	if limit := s.Guarded().Limit(); limit != "" {
		facts = append(facts, fact{"Limit", limit})
	}
	if v.Auto != "" {
		facts = append(facts, fact{"Auto", v.Auto})
	}
	for _, size := range s.Status.Sizing.Sizes {
		facts = append(facts, fact{"Request", size.String()})
	}
	if v.Estimate {
		facts = append(facts, fact{"Estimate", "where the schedule does not reach yet, this is forecast from the history of that weekday, with no growth"})
	}
	if v.NoEstimate != "" {
		facts = append(facts, fact{"Estimate", "none, so default-replicas stands in beyond the schedule: " + v.NoEstimate})
	}
	if n := v.Next; n != nil && v.Preview == nil {
		facts = append(facts, fact{"Next", fmt.Sprintf("%d planned from %s, in %s (%s)", n.Replicas, s.Clock(n.At), inspect.Between(s.Now, n.At), n.Reason)})
	}
	for _, layer := range v.layers() {
		facts = append(facts, fact{"Settings", layer})
	}
	for _, w := range v.Windows {
		facts = append(facts, fact{"Window", v.describeWindow(w)})
	}
	for _, u := range v.Usage {
		facts = append(facts, fact{"Usage now", inspect.DescribeUsage(u)})
	}
	if v.UsageError != "" {
		facts = append(facts, fact{"Usage now", "not read from here, so the chart may lack the load: " + v.UsageError})
	}
	return facts
}

// layers gives the settings by their source. Those that are not listed are at their defaults.
func (v *view) layers() (layers []string) {
	bySource := map[settings.Source][]string{}
	for _, set := range v.Settings {
		// A window has a line of its own.
		if strings.HasPrefix(set.Key, "windows") || strings.HasPrefix(set.Key, "ignore") {
			bySource[set.Source] = append(bySource[set.Source], set.Key)
		} else {
			bySource[set.Source] = append(bySource[set.Source], set.Key+"="+set.Value)
		}
	}
	for _, source := range slices.Backward(slices.Sorted(maps.Keys(bySource))) {
		layers = append(layers, fmt.Sprintf("from the %s: %s", source, strings.Join(bySource[source], ", ")))
	}
	return layers
}

func (v *view) describeWindow(w inspect.Occurrence) string {
	peak := fmt.Sprint("up to ", w.Peak)
	if w.Estimate {
		peak = fmt.Sprintf("about %d, going by the schedule's peak", w.Peak)
	}
	peak = "asks for " + peak
	if w.AtMost != nil {
		peak = fmt.Sprint("allows at most ", *w.AtMost)
	}
	text := fmt.Sprintf("%q runs %s to %s, and %s", w.Window, v.subject.Clock(w.From), v.subject.Clock(w.To), peak)
	if w.Clipped {
		text += fmt.Sprintf("; the maximum of %d will clip it, so raise %s", v.subject.Policy.Settings.MaxReplicas, v.subject.MaximumName())
	}
	return text
}

// causes are what keeps the count where it is, and what is wrong.
func (v *view) causes() (facts []fact) {
	switch v.WhyNotMore {
	case "":
	case v.WhyNotFewer:
		facts = append(facts, fact{"No change", v.WhyNotMore})
	default:
		facts = append(facts, fact{"Not more", v.WhyNotMore}, fact{"Not fewer", v.WhyNotFewer})
	}
	for _, p := range v.Problems {
		// These have been said already.
		if p.Code != problem.InvalidControl && p.Code != problem.AtMaximum {
			facts = append(facts, fact{"Problem", v.flags.FixInSameCluster(p.Message)})
		}
	}
	return facts
}

// termsHeading dates the terms, since the applier stores live usage only every few minutes.
func (v *view) termsHeading() string {
	s := v.subject
	if v.Preview != nil {
		return "at " + s.Clock(v.at)
	}
	heading := fmt.Sprintf("as of %s, %s ago", s.Clock(v.DecidedAt), inspect.Between(v.DecidedAt, s.Now))
	if !s.Decided() {
		return "STALE, " + heading
	}
	return heading
}

func (v *view) termsTable() string {
	if len(v.Terms) == 0 {
		return ""
	}
	const columns = "%s %-10s %8s  "
	table := term.Fill(fmt.Sprintf(columns, " ", "TERM", "REPLICAS"), "("+v.termsHeading()+")")
	for _, t := range v.Terms {
		mark := " "
		if t.Decides {
			mark = ">"
		}
		table += term.Fill(fmt.Sprintf(columns, mark, t.Name, countOf(t)), t.Detail)
	}
	return table
}

func countOf(t inspect.Term) string {
	if t.Replicas == nil {
		return "-"
	}
	return fmt.Sprint(*t.Replicas)
}

func (v *view) timetableRows() (rows [][]string) {
	for _, change := range v.Timetable {
		rows = append(rows, []string{v.subject.Clock(change.At), fmt.Sprint(change.Replicas), string(change.Reason)})
	}
	return rows
}

func (v *view) timetable() string {
	rows := v.timetableRows()
	table := term.Aligned(append([][]string{{"FROM", "REPLICAS", "REASON"}}, rows[:min(len(rows), previewRows)]...))
	if len(rows) > previewRows {
		table += fmt.Sprintf("(%d more are in -o yaml)\n", len(rows)-previewRows)
	}
	return table
}

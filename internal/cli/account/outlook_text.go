package account

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
)

func (p *outlook) clock(t time.Time) string { return t.In(p.zone).Format("Mon 15:04") }

func (p *outlook) headline() string {
	const day = "Mon 2 Jan 2006 15:04 MST"
	t := p.Total
	text := fmt.Sprintf("From %s to %s, the peak is %s at %s, %s cores at %s and %s GiB at %s. In all that is %s core-hours and %s GiB-hours",
		p.From.In(p.zone).Format(day), p.To.In(p.zone).Format(day), term.Counted(int(t.Replicas), "replica"), p.clock(t.ReplicasAt),
		money.Amount(t.Cores), p.clock(t.CoresAt), money.Amount(t.GiB), p.clock(t.GiBAt), money.Amount(t.CoreHours), money.Amount(t.GiBHours))
	if t.Cost != nil {
		text += ", which cost " + money.Cost(*t.Cost)
	}
	switch {
	case !p.Fits:
		return text + ". It does NOT fit."
	case len(p.Notes) > 0:
		return text + ". It fits all that could be checked."
	}
	return text + ". It fits."
}

func (p *outlook) text() string {
	row := func(name string, a amounts, more ...string) []string {
		return append([]string{name, fmt.Sprint(a.Replicas), money.Amount(a.Cores), money.Amount(a.GiB)}, more...)
	}
	rows := [][]string{{"Workload", "Peak", "Cores", "GiB", "At", "Reason", "Clipped by"}}
	var clipped, notes []string
	var estimates int
	for _, d := range p.Items {
		var causes []string
		for _, c := range d.Clipped {
			causes, clipped = append(causes, c.By), append(clipped, fmt.Sprintf("%s at %s: %s.", d.Name, p.clock(c.At), c.Text))
		}
		rows = append(rows, row(d.Name, d.amounts, p.clock(d.At), string(d.Reason), strings.Join(causes, ", ")))
		if d.Note != "" {
			notes = append(notes, d.Name+": "+d.Note+".")
		}
		if d.Estimate {
			estimates++
		}
	}
	rows = append(rows, row("TOTAL", p.Total.amounts, p.clock(p.Total.CoresAt), "", ""))
	var nodes string
	if all, free := p.Allocatable, p.Free; all != nil {
		nodes = "\n" + term.Fill("", fmt.Sprintf("Today's nodes have %s cores, %s GiB and %d pods allocatable. Other pods leave %s cores, %s GiB and %d pods of that.",
			money.Amount(all.Cores), money.Amount(all.GiB), all.Replicas, money.Amount(free.Cores), money.Amount(free.GiB), free.Replicas))
	}
	if estimates > 0 {
		notes = append(notes, fmt.Sprintf("For %s the day is beyond the schedule, and is forecast from the history of that weekday, with no growth.", term.Counted(estimates, "workload")))
	}
	return term.Fill("", p.headline()) + "\n" + term.Table(rows) + nodes + term.Listed("Clipped", clipped) + term.Listed("Notes", append(notes, p.Notes...))
}

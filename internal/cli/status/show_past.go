package status

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/draw/report"
)

// A pastView is what show prints of a past time.
type pastView struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	At        time.Time `json:"at"`
	// Decision is the one that stood then, and Slot is what was published and came in those five minutes.
	Decision *score.Change `json:"decision,omitempty"`
	Slot     *score.Slot   `json:"slot,omitempty"`
	// Changes are those that followed, within the span.
	Changes []score.Change `json:"changes,omitempty"`

	subject *inspect.Subject
}

func readPast(ctx context.Context, in *kube.Inspector, s *inspect.Subject, at time.Time, span time.Duration) (*pastView, error) {
	ledger, err := store.GetLedger(ctx, in.Client, s.Ref)
	if err != nil {
		return nil, err
	}
	ledger.Note(s.Status.Changes)
	r := &pastView{Namespace: s.Namespace, Name: s.Name, At: at.UTC(), subject: s}
	if change, ok := ledger.ChangeAt(at); ok {
		r.Decision = &change
	}
	if slot := ledger.SlotAt(at); slot.Known {
		r.Slot = &slot
	}
	if r.Decision == nil && r.Slot == nil {
		return nil, cmp.Or(ledger.Damage, fmt.Errorf("%s is past what the ledger of %s holds, which is about a week since it opted in; give a later time", s.Clock(at), s.Key()))
	}
	for _, change := range ledger.Changes {
		if change.At.After(at) && change.At.Before(at.Add(span)) {
			r.Changes = append(r.Changes, change)
		}
	}
	return r, nil
}

func (r *pastView) headline() string {
	s, d := r.subject, r.Decision
	when := fmt.Sprintf("%s on %s", s.Key(), s.Clock(r.At))
	if d == nil {
		return fmt.Sprintf("%s had %s. No reason was recorded.", when, term.Counted(int(r.Slot.Pods), "pod"))
	}
	count := "had " + term.Counted(int(d.Replicas), "replica")
	switch {
	case !d.Reason.Writes():
		count = "would have had " + term.Counted(int(d.Replicas), "replica")
	case d.UnderHPA:
		count = fmt.Sprintf("had a floor of %d under its HPA", d.Replicas)
	}
	return fmt.Sprintf("%s %s, since %s. %s: %s.", when, count, s.Clock(d.At), d.Reason, d.Reason.Meaning())
}

func (r *pastView) facts() (facts []fact) {
	if d := r.Decision; d != nil {
		facts = append(facts, fact{"Terms", fmt.Sprintf("when that was decided, the plan asked for %s, live usage for %s and a window for %s",
			countOrNone(d.Planned), countOrNone(d.Live), countOrNone(d.Window))})
	}
	if slot := r.Slot; slot != nil {
		facts = append(facts, fact{"Load", fmt.Sprintf("in those five minutes it filled up to %.1f replicas' requests, on up to %s", slot.Peak, term.Counted(int(slot.Pods), "pod"))})
		if slot.Upper > 0 {
			facts = append(facts, fact{"Forecast", fmt.Sprintf("%.1f expected and %.1f at most, for which the schedule had %d", slot.Expected, slot.Upper, slot.Planned)})
		}
	}
	return facts
}

func countOrNone(count int32) string {
	if count == 0 {
		return "none"
	}
	return fmt.Sprint(count)
}

func (r *pastView) rows() [][]string {
	rows := [][]string{{"Then, from", "Replicas", "Reason"}}
	for _, change := range r.Changes[:min(len(r.Changes), previewRows)] {
		rows = append(rows, []string{r.subject.Clock(change.At), fmt.Sprint(change.Replicas), string(change.Reason)})
	}
	return rows
}

func (r *pastView) text() string {
	text := term.Fill("", r.headline())
	for _, f := range r.facts() {
		text += term.Labelled(f.label, f.text)
	}
	if len(r.Changes) > 0 {
		text += "\n" + term.Table(r.rows())
	}
	return text
}

func (r *pastView) writeReport(out io.Writer) error {
	rows := r.rows()
	section := report.Section{Callout: r.headline(), Good: true, Table: &report.Table{Header: rows[0], Rows: rows[1:]}}
	for _, f := range r.facts() {
		section.Paragraphs = append(section.Paragraphs, f.label+": "+f.text)
	}
	return report.Page{Title: r.subject.Key(), Sections: []report.Section{section}}.Write(out)
}

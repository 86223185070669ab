package offline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// recommendations are all that rightsize prints. Their JSON form is public.
type recommendations struct {
	Items []*recommendation `json:"items"`
	Total weekly            `json:"total"`
}

// A recommendation is the advice for one workload.
type recommendation struct {
	Name string `json:"name"`
	requests.Result
	weekly
	// Guaranteed is set where the limits move with the requests.
	Guaranteed bool `json:"guaranteed,omitempty"`

	// workload is nil for a file, and charted has no containers in a fleet.
	workload *workload.Workload
	charted  requests.Workload
}

// weekly is what a week reserves. It counts only the requests that exist today.
type weekly struct {
	Today     score.Reserved `json:"reservedToday"`
	Saving    score.Reserved `json:"saving"`
	SavedCost *float64       `json:"savedCost,omitempty"`
}

const weekHours = 7 * 24

// recommend advises today's requests where try refuses the others.
func recommend(name string, w requests.Workload, charted bool, try func([]requests.Advice) error) *recommendation {
	w.Needed = requests.Needed(requests.ToAdvise, w.Settings)
	f := &recommendation{Name: name, Result: w.Advise(), Guaranteed: w.Guaranteed}
	if charted {
		f.charted = w.Cleaned()
	}
	if slices.ContainsFunc(f.Advice, requests.Advice.Changes) {
		if refusal := try(f.Advice); refusal != nil {
			f.keepToday(refusal)
		}
	}
	for _, a := range f.Advice {
		today, saving := f.weekOf(a)
		f.Today, f.Saving = f.Today.Plus(today), f.Saving.Plus(saving)
	}
	f.Today.PodHours, f.Saving.PodHours = f.ReplicasToday*weekHours, (f.ReplicasToday-f.Replicas)*weekHours
	return f
}

func (f *recommendation) keepToday(refusal error) {
	f.Replicas = f.ReplicasToday
	cause := fmt.Sprintf(" (%v)", refusal)
	for i, a := range f.Advice {
		if a.Changes() {
			f.Advice[i].Advised, f.Advice[i].Reason = a.Today, "the API server would refuse a pod with "+schedule.FormatRequest(a.Resource, a.Advised)+cause
			cause = ""
		}
	}
}

func (f *recommendation) weekOf(a requests.Advice) (today, saving score.Reserved) {
	reserved := func(request, replicas float64) score.Reserved {
		if a.Resource == settings.CPU {
			return score.Reserved{CoreHours: request * replicas * weekHours}
		}
		return score.Reserved{GiBHours: request / score.GiB * replicas * weekHours}
	}
	if a.Today == 0 {
		return today, saving
	}
	today = reserved(a.Today, f.ReplicasToday)
	return today, today.Minus(reserved(cmp.Or(a.Advised, a.Today), f.Replicas))
}

// addUp puts the largest saving first.
func (all *recommendations) addUp(prices score.Prices) {
	for _, f := range all.Items {
		all.Total.Today, all.Total.Saving = all.Total.Today.Plus(f.Today), all.Total.Saving.Plus(f.Saving)
		if prices.Given() {
			f.SavedCost, all.Total.SavedCost = new(prices.Of(f.Saving)), new(prices.Of(all.Total.Saving))
		}
	}
	slices.SortStableFunc(all.Items, func(a, b *recommendation) int {
		return cmp.Or(cmp.Compare(prices.Of(b.Saving), prices.Of(a.Saving)), cmp.Compare(b.Saving.CoreHours, a.Saving.CoreHours))
	})
}

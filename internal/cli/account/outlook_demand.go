package account

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/score"
)

// step is how finely workloads are added up. Each counts with its highest count in a step.
const step = 5 * time.Minute

// An outlook is all that outlook prints. Its JSON form is public.
type outlook struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Items []*demand `json:"items"`
	// Total is the peak of the sum, and not the sum of the peaks.
	Total total `json:"total"`
	// Allocatable is all that the nodes have, and Free is what other pods leave of it. Both are absent if they could not be read.
	Allocatable *amounts `json:"allocatable,omitempty"`
	Free        *amounts `json:"free,omitempty"`
	// Fits is false if anything would be clipped.
	Fits  bool     `json:"fits"`
	Notes []string `json:"notes,omitempty"`

	zone *time.Location
}

type amounts struct {
	Replicas int32   `json:"replicas"`
	Cores    float64 `json:"cores"`
	GiB      float64 `json:"gib"`
}

func amountsOf(a score.Amounts) amounts {
	return amounts{int32(a[score.Pods]), a[score.CPU], a[score.Memory]}
}

type total struct {
	amounts
	ReplicasAt time.Time `json:"replicasAt"`
	CoresAt    time.Time `json:"coresAt"`
	GiBAt      time.Time `json:"gibAt"`
	score.Reserved
	Cost *float64 `json:"cost,omitempty"`
}

// A demand is one workload's day. Its amounts are those of its peak.
type demand struct {
	Name string `json:"name"`
	amounts
	At     time.Time     `json:"at"`
	Reason decide.Reason `json:"reason"`
	// Estimate is set where the day is beyond the schedule.
	Estimate bool `json:"estimate,omitempty"`
	score.Reserved
	Clipped []clip `json:"clipped,omitempty"`
	Note    string `json:"note,omitempty"`

	pod score.Amounts
	// counts are by step.
	counts []int32
}

// A clip is the most replicas that a workload wants and does not get, for one cause.
type clip struct {
	// By is maximum, quota or nodes.
	By       string    `json:"by"`
	Replicas int32     `json:"replicas"`
	At       time.Time `json:"at"`
	Text     string    `json:"text"`
}

func demandOf(s *inspect.Subject, from, to time.Time, beyond bool, failure error) *demand {
	d := &demand{Name: s.Key(), Estimate: beyond && failure == nil, pod: s.PodTakes(), counts: make([]int32, (to.Sub(from)+step-1)/step)}
	changes, fixed := slices.Collect(s.Wanted(from, to)), s.Unscaled()
	switch {
	case fixed != "":
		changes, d.Note = []inspect.Change{{At: from.UTC(), Replicas: s.Replicas, Reason: fixed}}, "it counts with the replicas that it has now, as "+fixed.Meaning()
	case failure != nil:
		d.Note = "beyond its schedule it counts with default-replicas: " + failure.Error()
	case s.Newest == nil || !s.Newest.Trusted && !s.Newest.Outrun:
		d.Note = "it has no trusted forecast, so it counts with default-replicas"
	}
	size := score.Size{Cores: d.pod[score.CPU], GiB: d.pod[score.Memory]}
	for i, change := range changes {
		end := to
		if i+1 < len(changes) {
			end = changes[i+1].At
		}
		for m := change.At.Sub(from) / step; m*step < end.Sub(from); m++ {
			d.counts[m] = max(d.counts[m], change.Replicas)
		}
		d.Reserved = d.Plus(size.For(float64(change.Replicas) * end.Sub(change.At).Hours()))
		peak := float64(change.Replicas)
		if i == 0 || change.Replicas > d.Replicas {
			d.amounts, d.At, d.Reason = amounts{change.Replicas, peak * size.Cores, peak * size.GiB}, change.At, change.Reason
		}
		d.clip(clip{"maximum", change.Wanted - change.Replicas, change.At,
			fmt.Sprintf("it wants %d, and the maximum is %d; raise %s", change.Wanted, change.Replicas, s.MaximumName())})
	}
	return d
}

// clip keeps the worst of each cause.
func (d *demand) clip(c clip) {
	switch i := slices.IndexFunc(d.Clipped, func(other clip) bool { return other.By == c.By }); {
	case c.Replicas <= 0:
	case i < 0:
		d.Clipped = append(d.Clipped, c)
	case c.Replicas > d.Clipped[i].Replicas:
		d.Clipped[i] = c
	}
}

// steps yields each that differs from the one before, with every workload's count.
func (p *outlook) steps(yield func(time.Time, []int32) bool) {
	var last []int32
	for m := 0; len(p.Items) > 0 && m < len(p.Items[0].counts); m++ {
		counts := make([]int32, len(p.Items))
		for i, d := range p.Items {
			counts[i] = d.counts[m]
		}
		if !slices.Equal(counts, last) && !yield(p.From.Add(time.Duration(m)*step), counts) {
			return
		}
		last = counts
	}
}

func (p *outlook) addUp(prices score.Prices) {
	t := &p.Total
	t.ReplicasAt, t.CoresAt, t.GiBAt = p.From, p.From, p.From
	for at, counts := range p.steps {
		var sum score.Amounts
		for i, d := range p.Items {
			sum.Add(float64(counts[i]), d.pod)
		}
		now := amountsOf(sum)
		if now.Replicas > t.Replicas {
			t.Replicas, t.ReplicasAt = now.Replicas, at
		}
		if now.Cores > t.Cores {
			t.Cores, t.CoresAt = now.Cores, at
		}
		if now.GiB > t.GiB {
			t.GiB, t.GiBAt = now.GiB, at
		}
	}
	for _, d := range p.Items {
		t.Reserved = t.Plus(d.Reserved)
	}
	if prices.Given() {
		t.Cost = new(prices.Of(t.Reserved))
	}
}

func (p *outlook) fit(capacity *kube.Capacity) {
	if capacity.NodesErr != nil || len(capacity.Nodes.Capacities) == 0 {
		p.Notes = append(p.Notes, "The nodes are not checked: "+cmp.Or(capacity.NodesErr, errors.New("none takes new pods")).Error())
	} else {
		var free score.Amounts
		for _, node := range capacity.Nodes.Capacities {
			free.Add(1, score.Amounts{max(0, node.Free[score.Pods]), max(0, node.Free[score.CPU]), max(0, node.Free[score.Memory])})
		}
		p.Allocatable, p.Free = new(amountsOf(capacity.Nodes.Allocatable)), new(amountsOf(free))
	}
	if capacity.QuotasErr != nil {
		p.Notes = append(p.Notes, "Quotas are not checked: "+capacity.QuotasErr.Error())
	}
	for at, counts := range p.steps {
		for i, short := range capacity.Fit(counts) {
			by := "nodes"
			if short.Pods > 0 {
				if short.Quota != "" {
					by = "quota"
				}
				p.Items[i].clip(clip{by, short.Pods, at, fmt.Sprintf("only %d of its %d fit, as %s", counts[i]-short.Pods, counts[i], short.Cause())})
			}
		}
	}
	p.Fits = !slices.ContainsFunc(p.Items, func(d *demand) bool { return len(d.Clipped) > 0 })
}

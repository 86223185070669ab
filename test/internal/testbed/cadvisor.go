package testbed

import (
	"math/rand/v2"
	"time"
)

// A Stamping is how the counters of a container's CPU reach a store.
type Stamping int

// The real cAdvisor refreshes a container every 10 to 20 s, and an idle one every 30 to 60. A scrape gets the last refresh.
const (
	// Exact counters are fresh at every scrape, which keeps most tests quick.
	Exact Stamping = iota
	// Kept counters have the time of their refresh, as under kube-prometheus-stack.
	Kept
	// Discarded counters have the time of the scrape, as under kube-prometheus and VictoriaMetrics' stack.
	Discarded
)

const idleCores = 0.001

// A refresher holds a counter as cAdvisor last saw it.
type refresher struct {
	random  *rand.Rand
	at, due time.Time
	seconds float64
}

func newRefresher(seed uint64, started time.Time) refresher {
	return refresher{random: rand.New(rand.NewPCG(seed, 0)), at: started, due: started}
}

// catchUp makes the refreshes that fell due until now, while the counter rose at a rate to a value.
func (r *refresher) catchUp(now time.Time, seconds, cores float64) {
	for !r.due.After(now) {
		r.at, r.seconds = r.due, max(r.seconds, seconds-now.Sub(r.due).Seconds()*cores)
		gap := time.Duration((1 + r.random.Float64()) * float64(10*time.Second))
		if cores < idleCores {
			gap *= 3
		}
		r.due = r.due.Add(gap)
	}
}

package offline

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// A progress says nothing of work that ends soon, and then a line every few seconds.
type progress struct {
	out   io.Writer
	now   func() time.Time
	label string

	lock         sync.Mutex
	began, shown time.Time
	// shares holds how much of each job is done.
	shares []float64
}

func newProgress(out io.Writer, now func() time.Time, label string, jobs int) *progress {
	return &progress{out: out, now: now, label: label, began: now(), shown: now(), shares: make([]float64, jobs)}
}

// of returns what one job reports to.
func (p *progress) of(job int) func(done, total int) {
	const every = 3 * time.Second
	return func(done, total int) {
		p.lock.Lock()
		defer p.lock.Unlock()
		p.shares[job] = float64(done) / float64(total)
		if p.now().Sub(p.shown) < every {
			return
		}
		var share float64
		for _, own := range p.shares {
			share += own / float64(len(p.shares))
		}
		p.shown = p.now()
		if share > 0 && share < 0.999 {
			left := time.Duration(float64(p.shown.Sub(p.began)) * (1 - share) / share)
			fmt.Fprintf(p.out, "replaying %s: %.0f%%, about %s left\n", p.label, 100*share, calendar.Brief(max(left.Round(time.Second), time.Second)))
		}
	}
}

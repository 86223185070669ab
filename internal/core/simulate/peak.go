package simulate

import (
	"time"
)

// A countAt is a count, or a change of one, at a time.
type countAt struct {
	at    time.Time
	count int32
}

// since returns the counts after a time. They are in order.
func since(counts []countAt, from time.Time) []countAt {
	for len(counts) > 0 && !counts[0].at.After(from) {
		counts = counts[1:]
	}
	return counts
}

// A Peak is the highest count of a sliding window.
type Peak struct{ counts []countAt }

// Add notes a count, and returns the highest of the window that ends with it.
func (p *Peak) Add(now time.Time, count int32, window time.Duration) int32 {
	p.counts = since(p.counts, now.Add(-window))
	for len(p.counts) > 0 && p.counts[len(p.counts)-1].count <= count {
		p.counts = p.counts[:len(p.counts)-1]
	}
	p.counts = append(p.counts, countAt{now, count})
	return p.counts[0].count
}

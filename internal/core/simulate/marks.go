package simulate

import (
	"time"
)

// A mark is a count, or a change of one, at a time.
type mark struct {
	at    time.Time
	count int32
}

// since returns the marks after a time. They are in order.
func since(marks []mark, from time.Time) []mark {
	for len(marks) > 0 && !marks[0].at.After(from) {
		marks = marks[1:]
	}
	return marks
}

// A Peak is the highest count of a sliding window.
type Peak struct{ marks []mark }

// Add notes a count, and returns the highest of the window that ends with it.
func (p *Peak) Add(now time.Time, count int32, window time.Duration) int32 {
	p.marks = since(p.marks, now.Add(-window))
	for len(p.marks) > 0 && p.marks[len(p.marks)-1].count <= count {
		p.marks = p.marks[:len(p.marks)-1]
	}
	p.marks = append(p.marks, mark{now, count})
	return p.marks[0].count
}

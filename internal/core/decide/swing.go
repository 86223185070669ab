package decide

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

const (
	// A target is taken for a backlog for this long after it last behaved as one.
	swingRemembered = 24 * time.Hour
	// A count that was too low is trusted again by steps, each this much later at least.
	tryFewerAfter = 20 * time.Minute
)

// A swing is what is remembered of a target that may be a queue's length. That is empty at any count that is enough,
// and grows without end at any other, so it says only which way to go. The count is then found by halving.
type swing struct {
	seenAt time.Time
	// count is the last tick's. The latest run of falls began at fellFrom, and ended at fellAt.
	count, fellFrom int32
	fellAt          time.Time
	// short is a count at which it grew.
	short int32
	// The last step, at stepAt, asked for raisedTo pods or none. peak is the highest need since.
	stepAt   time.Time
	raisedTo int32
	peak     float64
	// rises and falls count the steps in a row, which grow.
	rises, falls int
}

// Swinging reports whether the count moves by steps, as a target behaves as a backlog.
func (s *State) Swinging(now time.Time) bool { return now.Sub(s.swing.seenAt) < swingRemembered }

// watchSwing returns the target that behaves as a backlog, or "", and the count to take for its need.
func (t *tick) watchSwing() (string, int32) {
	s := &t.state.swing
	i := slices.IndexFunc(t.aimed, func(u load.Usage) bool { return t.Settings.MayBeABacklog(u.Target) })
	if i < 0 || t.state.idle {
		*s = swing{}
		return "", 0
	}
	u, patience := t.aimed[i], t.Lookahead()+UsageLag
	if t.current < s.count {
		if t.now.Sub(s.fellAt) > patience {
			s.fellFrom = s.count
		}
		s.fellAt = t.now
	}
	s.count = t.current
	if u.Unknown() {
		return "", 0
	}
	need := t.need(u)
	grows, justFell := need > (1+t.Settings.Tolerance)*float64(t.current), t.now.Sub(s.fellAt) < patience+2*UsageLag
	if grows && justFell && (s.fellFrom >= 2*t.current || t.state.Swinging(t.now)) {
		s.seenAt = t.now
	}
	switch {
	case !t.state.Swinging(t.now):
		return "", 0
	case grows || s.rises > 0 && t.now.Sub(s.stepAt) < patience:
		return u.Target, s.rise(t.now, need, justFell, patience)
	}
	return u.Target, s.fall(t.now, need, patience)
}

// rise gives each step the time to show, and takes no other while the backlog shrinks.
func (s *swing) rise(now time.Time, need float64, justFell bool, patience time.Duration) int32 {
	s.peak = max(s.peak, need)
	if s.rises > 0 && now.Sub(s.stepAt) < patience {
		return s.raisedTo
	}
	if s.rises == 0 || need > 0.9*s.peak {
		count := max(1, float64(s.count)) * 1.5 * math.Exp2(float64(s.rises))
		if s.rises == 0 && justFell {
			count = max(count, math.Sqrt(float64(s.count)*float64(s.fellFrom)))
		}
		s.short, s.raisedTo, s.rises, s.falls = s.count, RoundUp(count), s.rises+1, 0
	}
	s.stepAt, s.peak = now, need
	return s.raisedTo
}

// fall goes half-way to the count that was too low. The scale-down delay spaces these steps.
func (s *swing) fall(now time.Time, need float64, patience time.Duration) int32 {
	if s.rises > 0 {
		s.rises, s.stepAt = 0, now
	}
	if now.Sub(s.stepAt) >= max(tryFewerAfter, 4*patience) {
		s.falls, s.stepAt = min(s.falls+1, 10), now
		s.short = int32(float64(s.short) * math.Pow(0.8, float64(s.falls)))
	}
	halfWay := int32(math.Sqrt(float64(s.count) * float64(s.short+1)))
	return min(s.count, max(RoundUp(need), halfWay))
}

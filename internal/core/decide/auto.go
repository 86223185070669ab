package decide

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// Each step of a broken guard takes utilisation to this share of where it broke.
	guardStep = 0.85
	// LeastUtilization is as far as a guard goes. Pods this idle are not what slows a service.
	LeastUtilization = 0.3
	// A ceiling rises by this much of the request a day, so that a break with another cause is not paid for for ever.
	guardRelief = 0.02
)

// A Break is the ceiling on utilisation that a broken guard last set. The zero Break is none.
type Break struct {
	// Guard is the setting that broke. Another one starts afresh.
	Guard       string    `json:"guard"`
	Utilization float64   `json:"utilization"`
	At          time.Time `json:"at"`
}

// Equal compares the times as instants.
func (b Break) Equal(other Break) bool {
	return b.Guard == other.Guard && b.Utilization == other.Utilization && b.At.Equal(other.At)
}

// Ceiling returns the share of the request that the guard allows now.
func (b Break) Ceiling(now time.Time, s settings.Settings) float64 {
	if b.Guard == "" || b.Guard != s.Guard.Text {
		return s.MaxUtilization
	}
	return min(s.MaxUtilization, max(b.Utilization, LeastUtilization)+guardRelief*max(0, now.Sub(b.At).Hours()/24))
}

// Aim returns CPU usage with the amount and the headroom that an automatic target has now. It leaves any other as it is.
func (p *Policy) Aim(now time.Time, broke Break, u load.Usage) load.Usage {
	if u.Target != settings.CPU || !p.Settings.IsAuto() {
		return u
	}
	// Pods that are past their request may hide more, so they grow as fast as at the fixed target.
	if p.follows(now) && u.Total <= u.Request*u.Pods {
		if target, _ := p.Schedule.Target(u.Target); target.Auto != nil {
			slot, _ := p.Schedule.Slot(now)
			u.Amount, u.Headroom = target.Auto.Utilization*u.Request, target.Auto.HeadroomAt(slot)
		}
	}
	u.Amount = min(u.Amount, min(broke.Ceiling(now, p.Settings), p.Settings.Fullest(u.Request, u.Limit))*u.Request)
	return u
}

// A peak is the highest utilisation of the last moments. A guard's query looks back, so that is what broke it.
type peak struct {
	utilization float64
	at          time.Time
}

// watchGuard lowers the ceiling while the guard is broken, and gives each step the time to show.
func (t *tick) watchGuard() {
	s, patience := &t.state, t.Lookahead()+2*UsageLag
	for _, u := range t.Usage {
		if u.Target != settings.CPU || u.Unknown() || u.Pods == 0 {
			continue
		}
		if now := u.Total / u.Pods / u.Request; now >= s.peak.utilization || t.now.Sub(s.peak.at) >= patience {
			s.peak = peak{now, t.now}
		}
		ceiling, lower := s.Broke.Ceiling(t.now, t.Settings), max(guardStep*s.peak.utilization, LeastUtilization)
		if t.GuardBroken && t.now.Sub(s.Broke.At) >= patience && lower < ceiling && s.peak.utilization > LeastUtilization {
			s.Broke = Break{Guard: t.Settings.Guard.Text, Utilization: lower, At: t.now}
		}
	}
}

package decide

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// A Preview is the count that is planned for a time. Live usage and holds can keep the real one higher.
type Preview struct {
	Decision
	// Wanted is what the count would be with no maximum.
	Wanted int32
}

// At returns the policy of a later time, by which a pin or a rollback may have run out.
func (p Policy) At(t time.Time) Policy {
	if !p.PinUntil.IsZero() && !t.Before(p.PinUntil) {
		p.Pin = 0
	}
	if p.Schedule != nil && p.Newest != nil && p.Schedule.Expired(t) {
		p.Schedule = p.Newest
	}
	return p
}

// Preview puts a workload with no pods and no past through the rules of Step. hpa may be nil.
func (p *Policy) Preview(at time.Time, hpa *HPA) Preview {
	then := p.At(at)
	t := tick{Policy: &then, Observation: Observation{HPA: hpa}, now: at}
	t.setBounds()
	need, reason := t.weigh()
	preview := Preview{Decision: t.decision(need, reason)}
	preview.Wanted = preview.Replicas
	if preview.Reason == AtMaximum {
		t.Max = math.MaxInt32
		preview.Wanted, _ = t.overrule(need, reason)
	}
	return preview
}

// PeakBetween returns the highest count that is planned within a span.
func (p *Policy) PeakBetween(from, to time.Time, hpa *HPA) int32 {
	peak := p.Preview(to, hpa).Replicas
	for at, rises := from, true; rises; {
		then := p.At(at)
		peak = max(peak, then.Preview(at, hpa).Replicas)
		at, rises = then.NextRise(at, to)
	}
	return peak
}

// Bounds are what the settings make of any count at one time. Factor multiplies a scheduled one.
type Bounds struct {
	Least, Most int32
	Factor      float64
}

// BoundsAt previews a plan that asks for nothing, and one that asks for everything.
func BoundsAt(at time.Time, s settings.Settings, hpa *HPA) Bounds {
	p, b := Policy{Settings: s}, Bounds{Factor: 1}
	p.Settings.TimeToStart, p.Settings.MayIdle, p.Settings.DefaultReplicas = 0, false, 0
	b.Least = p.Preview(at, hpa).Replicas
	p.Settings.DefaultReplicas = math.MaxInt32
	b.Most = p.Preview(at, hpa).Replicas
	for _, window := range s.Windows {
		if span, ok := window.Next(at); ok && !span.From.After(at) {
			b.Factor = max(b.Factor, window.Factor)
		}
	}
	return b
}

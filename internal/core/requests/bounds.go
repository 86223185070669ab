package requests

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// A request stays unless the advice is this much lower, so that it does not wobble.
	worthAFall = 0.9
	// A rise that would only restore a part of the margin is not made either.
	worthARise = 1.02
)

// smallest is what any container gets.
var smallest = settings.Requests{settings.CPU: 0.01, settings.Memory: 16 << 20}

func (a *Advice) atLeast(least float64, why string) {
	if a.Advised < least {
		a.Advised, a.Reason = least, why
	}
}

func (a *Advice) atMost(most float64, why string) {
	if most > 0 && a.Advised > most {
		a.Advised, a.Reason = most, why
	}
}

// keep is for what may be needed, but has not been lately. That stops a fall, and raises nothing past the owner's own request.
func (c Container) keep(a *Advice, amount float64, why string) {
	a.atLeast(min(amount, cmp.Or(max(a.Today, c.Template[a.Resource]), amount)), why)
}

// keepTheCount allows for an autoscaler that divides by the request, and would answer a smaller one with more pods or an alert.
func (c Container) keepTheCount(a *Advice, peak float64) {
	if share := c.Shares[a.Resource]; share > 0 {
		c.keep(a, (1+leastMargin)*peak/share, fmt.Sprintf("its %s must stay under %.0f%%", a.format(peak), 100*share))
	}
}

// withinBounds puts rounding, floors and ceilings on what usage asks for.
func (w Workload) withinBounds(c Container, a Advice) Advice {
	if a.Advised == 0 {
		return a
	}
	if a.Advised != a.Today {
		a.atLeast(smallest[a.Resource], "the least that any container gets")
		a.Advised = roundUp(a.Resource, a.Advised)
	}
	if a.Advised != a.Today && a.Advised > worthAFall*a.Today && a.Advised < worthARise*a.Today {
		a.Advised, a.Reason = a.Today, "it fits"
	}
	a.atLeast(w.Settings.MinRequests[a.Resource], "min-requests")
	a.atMost(w.Settings.MaxRequests[a.Resource], "max-requests")
	if a.Advised < c.Least[a.Resource] {
		a.atLeast(roundUp(a.Resource, c.Least[a.Resource]), "the least that a LimitRange allows")
	}
	if a.Advised > c.Most[a.Resource] {
		a.atMost(roundDown(a.Resource, c.Most[a.Resource]), "the most that a LimitRange allows")
	}
	if limit := c.Limits[a.Resource]; limit > 0 && !w.Guaranteed {
		// Requests that all reached their limits would change the QoS class.
		a.atMost(max(a.Today, limit-unit(a.Resource)), fmt.Sprintf("%s, and its limit allows no more; raise that to %s", a.Reason, a.format(a.Advised)))
	}
	return a
}

// fitToQuota cuts back the rises above the template until so many pods fit.
func (w Workload) fitToQuota(advice []Advice, pods float64) {
	if w.Quota == nil {
		return
	}
	for n, resource := range settings.Resources {
		request, limit, scale := score.CPU, score.CPULimit, 1.0
		if resource == settings.Memory {
			request, limit, scale = score.Memory, score.MemoryLimit, score.GiB
		}
		room := w.Quota[request]/pods - w.Pod[request]
		if w.Guaranteed {
			room = min(room, w.Quota[limit]/pods-w.Pod[limit])
		}
		excess, rises := -room*scale, 0.0
		each := func(visit func(a *Advice, template float64)) {
			for i, c := range w.Containers {
				if a := &advice[i*len(settings.Resources)+n]; a.Advised > 0 {
					visit(a, cmp.Or(c.Template[resource], a.Today))
				}
			}
		}
		each(func(a *Advice, template float64) {
			excess, rises = excess+a.Advised-a.Today, rises+max(0, a.Advised-template)
		})
		each(func(a *Advice, template float64) {
			if excess > 0 && a.Advised > template {
				a.Reason = fmt.Sprintf("it needs %s; raise the quota for %.0f such pods", a.format(a.Advised), pods)
				a.Advised = max(template, roundDown(resource, a.Advised-(a.Advised-template)*excess/rises))
			}
		})
	}
}

func unit(resource string) float64 {
	if resource == settings.CPU {
		return 0.001
	}
	return 1 << 20
}

func roundUp(resource string, amount float64) float64 {
	if resource == settings.CPU {
		return math.Ceil(1000*amount-1e-6) / 1000
	}
	return math.Ceil(amount/unit(resource)-1e-6) * unit(resource)
}

func roundDown(resource string, amount float64) float64 { return -roundUp(resource, -amount) }

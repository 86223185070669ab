package offline

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
)

// A gain says what a proposal would do for a workload, against how it is scaled today.
type gain string

const (
	saves        gain = "Saves"
	servesBetter gain = "ServesBetter"
	noGain       gain = "KeepAsIs"
	staysShort   gain = "Short"
	leftOut      gain = "LeftOut"
)

// shortAbove is the share of demand that is missed, or of time at the CPU limit, from which a service is short.
const shortAbove = 0.01

// A proposal is one plan for count and size, set against today. Its JSON form is public.
type proposal struct {
	Gain gain `json:"gain"`
	// Short says why the workload is short of capacity today, and LeftOut why it gets no plan.
	Short   string `json:"short,omitempty"`
	LeftOut string `json:"leftOut,omitempty"`
	// Set holds the settings that were replayed on top of the workload's own, as --set takes them.
	Set []string `json:"set,omitempty"`
	// HPATarget is the percentage of CPU to raise the HPA's target to, or zero.
	HPATarget int32             `json:"hpaTarget,omitempty"`
	Requests  []requests.Advice `json:"requests,omitempty"`
	// Commands apply it, and WayBack undoes them. There are none where a Deployer would undo them itself.
	Commands []string `json:"commands,omitempty"`
	WayBack  []string `json:"wayBack,omitempty"`
	Deployer string   `json:"deployer,omitempty"`
	Risk     string   `json:"risk,omitempty"`
	score.Comparison

	scenario   backtest.Scenario
	pod        score.Size
	guaranteed bool
	// replay is of the scenario, and patches change the objects to match that.
	replay  *backtest.Result
	patches []patch
}

func (p *proposal) isAdvised() bool { return p.Gain == saves || p.Gain == servesBetter }

// propose takes the plan with new sizes if that gains, and else the one for the count alone.
func (r scenarioReader) propose(ctx context.Context, s *study, prices score.Prices, progress func(done, total int)) error {
	short := s.whyShort()
	if cause := r.exclusion(s); cause != "" {
		today := s.today.Outcome(s.today.Today).Service(s.pod)
		s.Proposal = &proposal{Gain: leftOut, Short: short, LeftOut: cause, Comparison: score.Compare(today, today, prices), replay: s.today}
		return nil
	}
	count, err := s.countPlan(r.overrides)
	if err != nil {
		return err
	}
	plans := []*proposal{count}
	if short == "" {
		if sized := r.withSizes(ctx, s, *count); sized != nil {
			plans = []*proposal{sized, count}
		}
	}
	for _, p := range plans {
		s.Proposal, p.Short, p.scenario.Brief = p, short, true
		if p.replay, err = backtest.Run(ctx, p.scenario, progress); err != nil {
			return err
		}
		p.weigh(s.today.Outcome(s.today.Today).Figures, s.pod, prices)
		if p.isAdvised() {
			return p.addPatches(s.read.Workload, s.scenario.Settings.Observe, r.flags.InSameCluster)
		}
	}
	return nil
}

// exclusion holds a whole namespace's advice to what a Namespace's opt-in covers.
func (r scenarioReader) exclusion(s *study) string {
	own := r.named || s.scenario.Settings.SourceOf(settings.KeyEnabled) == settings.FromWorkload
	if noWrite := s.read.ScaleRules.NoWrite; noWrite != "" {
		return noWrite.Meaning()
	}
	return s.read.Traits(r.config.PrometheusServices, s.read.OptInReplicas() <= 1).Exclusion(own).Cause
}

// whyShort gives the cause and the fix, or "".
func (s *study) whyShort() string {
	sc, today := &s.scenario, s.today.Outcome(s.today.Today)
	var peak int32
	for _, demand := range s.today.Demand {
		peak = max(peak, decide.RoundUp(demand))
	}
	switch {
	case s.throttled >= shortAbove:
		return fmt.Sprintf("its pods were at their CPU limit for %s of the time; add pods, or raise the limit", backtest.Percent(s.throttled))
	case today.Missed() <= max(shortAbove, 2*(1-sc.Settings.ServiceLevel)):
		return ""
	case sc.HPA != nil && peak > sc.HPA.Max:
		return fmt.Sprintf("its peak needs %d pods, and its HPA allows %d; raise maxReplicas", peak, sc.HPA.Max)
	case s.today.Today == backtest.Static:
		return fmt.Sprintf("its peak needs more than its fixed count of %d", sc.Settings.DefaultReplicas)
	case sc.HPA == nil && peak > sc.Settings.MaxReplicas:
		return fmt.Sprintf("its peak needs %d pods, and its maximum is %d; raise max-replicas", peak, sc.Settings.MaxReplicas)
	case today.Unserved < today.Missed()/2:
		return "its pods run too full for its objective"
	}
	return "its load rises faster than pods are added"
}

// countPlan has an automatic target that runs pods no fuller than is known to be safe, with any HPA as its backstop. What --set gives stays.
func (s *study) countPlan(overrides []string) (*proposal, error) {
	p, was := &proposal{Set: slices.Clone(overrides), scenario: s.scenario, pod: s.pod}, s.scenario.Settings
	add := func(key, value string) {
		if !slices.ContainsFunc(overrides, func(pair string) bool { return settings.KeyOfPair(pair) == key }) {
			p.Set = append(p.Set, key+"="+value)
		}
	}
	cpu, hpa := slices.IndexFunc(was.Targets, func(t settings.Target) bool { return t.Name == settings.CPU && t.Share > 0 }), s.read.HPAs.First()
	if cpu < 0 || was.LearnsCapacity() || hpa != nil && (hpa.Controller != "" || hpa.CPUShare() == 0) {
		return p, nil
	}
	safe, m := was.Targets[cpu].Share, s.scenario.Measures[cpu]
	if cpu == s.scenario.AutoMeasure() && s.throttled < shortAbove {
		safe = s.scenario.KnownSafe()
	}
	fullest := was.Fullest(m.Request, m.Limit)
	percent := int32(max(30, math.Floor(100*min(safe, fullest)+1e-6)))
	if !was.IsAuto() {
		if was.Guard.Query == "" && !was.SetsMaxUtilization() {
			add("max-utilization", fmt.Sprint(percent, "%"))
		}
		if was.Container != "" {
			add("container", was.Container)
		}
		targets := slices.Clone(was.Targets)
		targets[cpu].Auto = true
		add("targets", backtest.TargetsText(targets))
	}
	proposed, err := was.Override(p.Set)
	p.scenario.Settings = proposed.OptedInWith(s.read.OptInReplicas())
	if hpa != nil && proposed.IsAuto() && float64(percent) > 100*hpa.CPUShare()+0.5 {
		p.HPATarget, p.scenario.HPA = percent, new(*s.scenario.HPA)
		p.scenario.HPA.Targets = slices.Clone(p.scenario.HPA.Targets)
		for i, target := range p.scenario.HPA.Targets {
			if strings.HasPrefix(target.Name, settings.CPU) && target.Share > 0 {
				p.scenario.HPA.Targets[i].Share = float64(percent) / 100
			}
		}
	}
	return p, err
}

// withSizes adds what rightsize advises for that count, or is nil. Smaller pods need a scaler that is there, and a rollout that keeps serving.
func (r scenarioReader) withSizes(ctx context.Context, s *study, p proposal) *proposal {
	w := s.read.Workload
	if w.Kind != workload.Deployment || w.Recreates || p.scenario.Settings.Resize || len(w.HPAs) == 0 && !r.installed {
		return nil
	}
	sizeable := w.Sizeable(r.now, p.scenario.Settings, true, r.rules)
	if p.scenario.Settings.AutoTarget() == settings.CPU {
		sizeable.Count.Share = max(sizeable.Count.Share, float64(p.HPATarget)/100)
	}
	f, err := sizeWorkload(ctx, r.kube, r.prometheus, w, sizeable, false)
	if err != nil {
		s.note("Its requests stay as they are, since their history cannot be read: %v.", err)
		return nil
	}
	p.scenario.Measures, p.guaranteed = slices.Clone(p.scenario.Measures), f.Guaranteed
	for _, a := range f.Advice {
		// A guard's limit is an amount for each pod, so a larger request would let the HPA run them past it.
		if !a.Changes() || workload.RequestOf(w.Template, a.Container, a.Resource) == 0 || a.Resource == settings.CPU && a.Advised > a.Today && p.HPATarget > 0 {
			continue
		}
		p.Requests = append(p.Requests, a)
		more := a.Advised - a.Today
		if a.Resource == settings.CPU {
			p.pod.Cores += more
		} else {
			p.pod.GiB += more / score.GiB
		}
		for i, wanted := range s.measured {
			if m := &p.scenario.Measures[i]; wanted.Target == a.Resource && wanted.Counts(a.Container) {
				m.Request += more
				if f.Guaranteed && m.Limit > 0 {
					m.Limit += more
				}
			}
		}
	}
	if len(p.Requests) == 0 {
		return nil
	}
	return &p
}

// weigh fills in the figures and the gain.
func (p *proposal) weigh(today backtest.Figures, todaysPod score.Size, prices score.Prices) {
	ours, allowed := p.replay.Outcome(backtest.Tidetable).Figures, 1-p.scenario.Settings.ServiceLevel
	p.Comparison, p.Risk = score.Compare(today.Service(todaysPod), ours.Service(p.pod), prices), strings.TrimSpace(backtest.RiskOfOne(ours, today))
	switch {
	case p.Short == "" && p.SavingShare >= 0.02 && ours.Missed() <= max(1.25*today.Missed(), 2*allowed):
		p.Gain = saves
	case today.Missed() > allowed && ours.Missed() <= 0.8*today.Missed():
		p.Gain = servesBetter
	case p.Short != "":
		p.Gain = staysShort
	default:
		p.Gain = noGain
	}
}

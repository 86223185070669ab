package offline

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/internal/shell"
)

// A gain says what a proposal would do for a workload, against how it is scaled today.
type gain string

const (
	saves        gain = "Saves"
	servesBetter gain = "ServesBetter"
	noGain       gain = "KeepAsIs"
)

// A proposal is today against Tidetable under the settings that it gives. Its JSON form is public.
type proposal struct {
	Gain gain `json:"gain"`
	// Set holds the settings that were replayed on top of the workload's own, as --set takes them. Commands apply them.
	Set      []string `json:"set,omitempty"`
	Commands []string `json:"commands,omitempty"`
	Risk     string   `json:"risk,omitempty"`
	score.Comparison
}

// propose settles what a workload would best opt in with: an automatic target, and in place of its HPA if that can go.
// What --set gives is left as it is.
func (s *study) propose(read *snapshot.Snapshot, overrides []string) error {
	sc, hpa := &s.scenario, read.HPAs.First()
	set, under := slices.Clone(overrides), sc.HPA
	add := func(key, value string) {
		if !slices.ContainsFunc(overrides, func(pair string) bool { return settings.KeyOfPair(pair) == key }) {
			set = append(set, key+"="+value)
		}
	}
	targets := slices.Clone(sc.Settings.Targets)
	if cpu := slices.IndexFunc(targets, func(t settings.Target) bool { return t.Name == settings.CPU && t.Share > 0 }); cpu >= 0 && hpa.Replaceable() && sc.Settings.Backlog.Query == "" {
		least := min(2, max(1, read.OptInReplicas()))
		if !sc.Settings.IsAuto() && sc.Settings.Guard.Query == "" {
			s.keepToTheEvidence(cpu, add)
		}
		targets[cpu].Auto, under = !sc.Settings.LearnsCapacity(), nil
		if hpa != nil {
			least = max(1, hpa.OriginalMin())
			add("max-replicas", fmt.Sprint(hpa.Spec.MaxReplicas))
		}
		if sc.Settings.Container != "" {
			add("container", sc.Settings.Container)
		}
		add("targets", backtest.TargetsText(targets))
		add("min-replicas", fmt.Sprint(min(max(1, least, sc.Settings.ChosenMin()), sc.Settings.MaxReplicas)))
	}
	proposed, err := sc.Settings.Override(set)
	if err != nil {
		return err
	}
	sc.Proposal = &backtest.Proposal{Settings: sc.WithCapacity(proposed.OptedInWith(read.OptInReplicas())), HPA: under}
	s.Proposal = &proposal{Set: set, Commands: []string{annotateCommand(read.Ref, sc.Settings, set)}}
	if hpa != nil && under == nil {
		s.Proposal.Commands = append(s.Proposal.Commands, fmt.Sprintf("kubectl delete -n %s hpa/%s", hpa.Namespace, hpa.Name))
	}
	return nil
}

// keepToTheEvidence has an automatic target run pods no fuller than is known to be safe.
func (s *study) keepToTheEvidence(cpu int, add func(key, value string)) {
	sc := &s.scenario
	safe := sc.Settings.Targets[cpu].Share
	if cpu == sc.AutoMeasure() {
		safe = sc.KnownSafe()
	}
	if m := sc.Measures[cpu]; !sc.Settings.SetsMaxUtilization() && safe < sc.Settings.Fullest(m.Request, m.Limit) {
		add("max-utilization", fmt.Sprintf("%.0f%%", max(30, math.Floor(100*safe+1e-6))))
	}
}

func annotateCommand(ref workload.Ref, s settings.Settings, set []string) string {
	words := []string{fmt.Sprintf("kubectl annotate --overwrite -n %s %s/%s", ref.Namespace, ref.Kind.Words[0], ref.Name)}
	set = append([]string{settings.KeyEnabled + "=true"}, set...)
	if s.Observe {
		set = append(set, "mode=active")
	}
	for _, pair := range set {
		_, value, _ := strings.Cut(pair, "=")
		words = append(words, shell.Quote(settings.Prefix+settings.KeyOfPair(pair)+"="+value))
	}
	return strings.Join(words, " ")
}

// weigh fills in the proposal's figures.
func (s *study) weigh(today backtest.Figures, prices score.Prices) {
	p, ours := s.Proposal, s.Proposed.Figures
	p.Comparison, p.Risk = score.Compare(today.Service(s.pod), ours.Service(s.pod), prices), strings.TrimSpace(backtest.RiskOfOne(ours, today))
	allowed := 1 - s.scenario.Settings.ServiceLevel
	switch {
	case p.SavingShare >= 0.02 && ours.Missed() <= max(1.25*today.Missed(), 2*allowed):
		p.Gain = saves
	case today.Missed() > allowed && ours.Missed() <= 0.8*today.Missed():
		p.Gain = servesBetter
	default:
		p.Gain = noGain
	}
}

// todayName is for a sentence.
func (s *study) todayName() string {
	switch {
	case s.Today == backtest.Static:
		return fmt.Sprintf("today's fixed count of %d", s.scenario.Settings.DefaultReplicas)
	case s.Today == backtest.Tidetable:
		return "under today's settings"
	case s.scenario.HPA == nil:
		return "an HPA at the same target"
	}
	return "today's HPA"
}

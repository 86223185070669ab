package backtest

import (
	"fmt"
)

const (
	// Enough is the share of unserved demand below which an HPA leaves little to win.
	Enough = 5e-4
	// A ratio to the HPA between these is a draw.
	clearWin, clearLoss = 0.8, 1.25
	// seldom is the share of the time under a trusted schedule below which a backtest says little about prediction.
	seldom = 0.5
)

// A Finding says whether prediction helps.
type Finding string

// The findings.
const (
	Helps     Finding = "Helps"
	NotNeeded Finding = "NotNeeded"
	NoGain    Finding = "NoGain"
	Worse     Finding = "Worse"
	Untrusted Finding = "Untrusted"
)

// A Verdict is a Finding, and its cause in a sentence or two.
type Verdict struct {
	Finding Finding `json:"finding"`
	Text    string  `json:"text"`
}

func (r *Result) judge(sc Scenario) Verdict {
	ours, theirs := r.Outcome(Tidetable), r.Outcome(HPA)
	comparison := fmt.Sprintf("For the same pod-hours, the HPA leaves %s of demand unserved and Tidetable %s.",
		Percent(r.SameCost.Unserved), Percent(ours.Unserved))
	if r.SameCost.Dearer {
		comparison = fmt.Sprintf("The HPA costs more at every target. Its cheapest leaves %s of demand unserved, and Tidetable %s.",
			Percent(r.SameCost.Unserved), Percent(ours.Unserved))
	}
	switch {
	case r.Trusted < seldom:
		return Verdict{Untrusted, fmt.Sprintf("Prediction had no chance to help: the forecast was trusted %.0f%% of the time (%s). "+
			"Without it Tidetable keeps at least default-replicas, %d.", 100*r.Trusted, r.lastDoubt(), sc.Settings.DefaultReplicas)}
	case ours.StartedInTime != nil:
		return judgeByBacklog(ours.Figures, r.Outcome(Length).Figures)
	case ours.GuardMet != nil && sc.Settings.IsAuto():
		return judgeByGuard(ours.Figures, theirs.Figures, 1-sc.Settings.ServiceLevel)
	case sc.Settings.IsAuto() && ours.Unserved <= 1-sc.Settings.ServiceLevel && saves(ours.Figures, theirs.Figures):
		return Verdict{Helps, fmt.Sprintf("The automatic target keeps its service level with %s than the HPA at %s.",
			costAgainst(ours.Figures, theirs.Figures), TargetsText(sc.autoscaler().Targets))}
	case theirs.Unserved < Enough:
		return Verdict{NotNeeded, fmt.Sprintf("Prediction will not help much at this target: an HPA keeps up, and leaves %s "+
			"of demand unserved. Tidetable leaves %s, with %s.", Percent(theirs.Unserved), Percent(ours.Unserved), costAgainst(ours.Figures, theirs.Figures))}
	case r.SameCost.Ratio <= clearWin:
		return Verdict{Helps, "Prediction helps. " + comparison}
	case r.SameCost.Ratio >= clearLoss && !r.SameCost.Dearer:
		return Verdict{Worse, "Prediction will not help here: an HPA does better. " + comparison}
	}
	return Verdict{NoGain, "Prediction will not help here: an HPA does about as well. " + comparison}
}

func judgeByGuard(ours, theirs Figures, allowed float64) Verdict {
	v := Verdict{NoGain, fmt.Sprintf("The guard is broken for %s of demand under Tidetable, and for %s under the HPA. Tidetable takes %s.",
		Percent(ours.Missed()), Percent(theirs.Missed()), costAgainst(ours, theirs))}
	switch {
	case ours.Missed() <= allowed && saves(ours, theirs), theirs.Missed() > allowed && ours.Missed() <= clearWin*theirs.Missed():
		v.Finding = Helps
	case ours.Missed() > max(allowed, clearLoss*theirs.Missed()):
		v.Finding = Worse
	}
	return v
}

// lastDoubt is why the latest untrusted plan was so.
func (r *Result) lastDoubt() string {
	var why string
	for _, plan := range r.Plans {
		if !plan.Trusted {
			why = plan.Why
		}
	}
	return why
}

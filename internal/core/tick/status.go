package tick

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// StatusFormat is the version of status.json.
const StatusFormat = 1

// Status is what the applier knows that must outlive it, and what it last decided.
// Later releases may add fields, and change none.
type Status struct {
	Format int `json:"format"`
	// Install is the namespace of the one that scales the workload. Answered is the last question from another that it saw.
	Install  string `json:"install,omitempty"`
	Answered string `json:"answered,omitempty"`
	// OptedIn is false once the opt-in is gone, so that the next one takes the count afresh.
	OptedIn       bool  `json:"optedIn"`
	OptInReplicas int32 `json:"optInReplicas"`
	// OptedInAt is zero where an earlier release saw the opt-in.
	OptedInAt time.Time `json:"optedInAt,omitzero"`
	// LeftOut is set while an opt-in leaves the workload out.
	LeftOut bool `json:"leftOut,omitempty"`
	// Active means that a hand-back is owed.
	Active bool `json:"active"`
	decide.Unattended
	// Settings holds the last valid value of each annotation.
	Settings map[string]string `json:"settings,omitempty"`
	Controls control.Controls  `json:"controls,omitzero"`
	// SeenLive holds, by target, the fixed parts that added pods have shown.
	SeenLive map[string]float64 `json:"seenLive,omitempty"`
	// Broke is where the guard last broke.
	Broke        decide.Break    `json:"guardBroke,omitzero"`
	Sleep        decide.Sleep    `json:"sleep,omitzero"`
	Sizing       requests.Sizing `json:"requests,omitzero"`
	Placeholders score.Meter     `json:"placeholders,omitzero"`
	// ReplacedHPA is the spec of the last HPA that was seen to scale the workload, and Changes are the latest decisions. Both are for the ledger.
	ReplacedHPA json.RawMessage `json:"replacedHPA,omitempty"`
	Changes     []score.Change  `json:"changes,omitempty"`
	// Revision is the newest that the applier has seen.
	Revision int `json:"revision,omitempty"`

	// At is when this was written. Where only live usage moves, that is every few minutes at most.
	At       time.Time       `json:"at,omitzero"`
	Decision decide.Decision `json:"decision,omitzero"`
	// HPA names the one whose minReplicas the decision is. Where HPAController owns it, that is only exported, as Floor.
	HPA           string            `json:"hpa,omitempty"`
	HPAController string            `json:"hpaController,omitempty"`
	Floor         int32             `json:"floor,omitempty"`
	Lookahead     schedule.Duration `json:"lookahead,omitzero"`
	Delay         schedule.Duration `json:"scaleDownDelay,omitzero"`
	Usage         []UsageStatus     `json:"usage,omitempty"`
	Problems      problem.List      `json:"problems,omitempty"`
}

// exportedFloor returns Floor, which release 0.1 stored only as its decision.
func (s Status) exportedFloor() int32 {
	if s.Floor == 0 && s.Decision.Write {
		return s.Decision.Replicas
	}
	return s.Floor
}

// keptChanges is more than a count usually makes between two plans.
const keptChanges = 12

// withChange returns Changes with the decision, if that is another count or another matter of who decides.
func (s Status) withChange(now time.Time) []score.Change {
	d, last := s.Decision, score.Change{}
	if len(s.Changes) > 0 {
		last = s.Changes[len(s.Changes)-1]
	}
	if d.Reason == "" || d.Replicas == last.Replicas && (d.Reason == last.Reason || !d.Reason.IsByHand() && !last.Reason.IsByHand()) {
		return s.Changes
	}
	earlier := s.Changes[max(0, len(s.Changes)+1-keptChanges):]
	// The ledger tells changes apart by their time.
	if at := now.UTC().Truncate(time.Second); at.After(last.At) {
		now = at
	}
	return append(slices.Clone(earlier), score.Change{
		At: now.UTC(), From: last.Replicas, Replicas: d.Replicas, Reason: d.Reason, Planned: d.Planned, Live: d.Live, Window: d.Window, UnderHPA: s.HPA != "",
	})
}

// UsageStatus is one target's live usage. Amount and Request are per pod.
type UsageStatus struct {
	Target  string  `json:"target"`
	Known   bool    `json:"known"`
	Total   float64 `json:"total"`
	Pods    float64 `json:"pods"`
	Amount  float64 `json:"amount"`
	Request float64 `json:"request"`
	// Headroom is what an automatic target keeps free on top of Total.
	Headroom float64 `json:"headroom,omitempty"`
	// LeftOutAt is the fixed part of a target that it nearly fills.
	LeftOutAt float64 `json:"leftOutAt,omitempty"`
}

// StatusOf returns what is stored of a target's usage.
func StatusOf(u load.Usage) UsageStatus {
	return UsageStatus{Target: u.Target, Known: u.Known, Total: u.Total, Pods: u.Pods, Amount: u.Amount, Request: u.Request, Headroom: u.Headroom}
}

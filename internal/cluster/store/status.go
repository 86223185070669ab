package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/jsonlimit"
	"github.com/tidetable/tidetable/internal/core/load"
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
	// ReplacedHPA is the last HPA that was seen to scale the workload, and Changes are the latest decisions. Both are for the ledger.
	ReplacedHPA *autoscalingv2.HorizontalPodAutoscalerSpec `json:"replacedHPA,omitempty"`
	Changes     []score.Change                             `json:"changes,omitempty"`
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
	Problems      []Problem         `json:"problems,omitempty"`
}

// ExportedFloor returns Floor, which release 0.1 stored only as its decision.
func (s Status) ExportedFloor() int32 {
	if s.Floor == 0 && s.Decision.Write {
		return s.Decision.Replicas
	}
	return s.Floor
}

// keptChanges is more than a count usually makes between two plans.
const keptChanges = 12

// WithChange returns Changes with the decision, if that is another count or another matter of who decides.
func (s Status) WithChange(now time.Time) []score.Change {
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

// A Problem is something wrong, as its Warning Event puts it: with the cause and the fix.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Status returns the stored status, and false where there is none that can be read.
func (r Record) Status() (Status, bool) {
	var status Status
	if jsonlimit.Unmarshal([]byte(r.StatusText()), nil, &status) != nil || status.Format < 1 {
		return Status{}, false
	}
	return status, true
}

// StatusText returns the status unparsed.
func (r Record) StatusText() string { return r.data(statusKey) }

// Question returns what another install last wrote, to learn whether the one in the status still runs.
func (r Record) Question() string { return r.data(rivalKey) }

// Ask writes a question.
func (r *Record) Ask(ctx context.Context, c client.Writer, question string) error {
	return r.patch(ctx, c, func(object *corev1.ConfigMap) { object.Data[rivalKey] = question })
}

// SetStatus stores the status. If that changes which controls are in force, the timetable says so at once.
func (r *Record) SetStatus(ctx context.Context, c client.Writer, status Status) error {
	status.Format = StatusFormat
	data, err := json.Marshal(status)
	if err != nil {
		return err
	}
	before, _ := r.Status()
	return r.patch(ctx, c, func(object *corev1.ConfigMap) {
		object.Data[statusKey] = string(data)
		if slices.Equal(before.Controls.Notes(time.UTC), status.Controls.Notes(time.UTC)) {
			return
		}
		if newest, _ := r.Schedule(); newest != nil {
			object.Data[textKey] = timetable(*newest, status.Controls)
		}
	})
}

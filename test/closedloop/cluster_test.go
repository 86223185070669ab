package closedloop

import (
	"cmp"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

// A cluster holds the objects that Tidetable and people write to.
type cluster struct {
	deployment
	now    time.Time
	active faults

	// These are the Deployment's. edits counts the changes of its annotations.
	annotations map[string]string
	edits       int
	writer      decide.Writer
	marks       tick.Marks

	configMap tick.ConfigMap
	schedule  *schedule.Schedule
	versions  int

	// hpa is nil where there is none. saved is nil while it has no marks, and minimumWrites are by the owners of that field.
	hpa           *simulate.HPA
	saved         *decide.SavedMinimum
	minimumWrites []decide.MinimumWrite

	placeholders int32
}

var (
	ours    = decide.Writer{Manager: "tidetable-applier", Scaled: true}
	byHand  = decide.Writer{Manager: "kubectl", Scaled: true}
	byAnHPA = decide.Writer{Manager: "kube-controller-manager", Scaled: true}
	gitOps  = decide.Writer{Manager: "argocd-controller"}

	errRefused = errors.New("a policy refuses it")
	refusedBy  = map[tick.Kind]FaultKind{
		tick.StoreStatus: NoConfigMaps, tick.Scale: NoScales, tick.MoveMinimum: NoMinimums, tick.GiveBack: NoMinimums,
		tick.MarkAsleep: NoMarks, tick.MarkSizes: NoMarks,
	}
)

func (c *cluster) perform(w tick.Write) error {
	if c.active.has(refusedBy[w.Kind]) {
		return errRefused
	}
	switch w.Kind {
	case tick.StoreStatus:
		if !c.configMap.Exists {
			c.configMap = tick.ConfigMap{Exists: true, Annotations: w.Annotations}
		}
		c.versions++
		c.configMap.Status, c.configMap.StatusText = *w.Status, strconv.Itoa(c.versions)
	case tick.MarkAsleep:
		c.marks.WakeReplicas, c.marks.Lookahead = w.Replicas, w.Lookahead
	case tick.MarkSizes:
		c.marks.Sizes = w.Sizes
	case tick.Scale:
		c.replicas, c.writer = w.Replicas, ours
	case tick.MoveMinimum:
		saved := decide.SavedMinimum{Original: c.hpa.Min, Applied: c.hpa.Min}
		if !c.minimumIsOwners() {
			saved = *c.saved
		}
		c.saved, c.hpa.Min, c.minimumWrites = new(saved.Moved(c.now, w.Replicas)), w.Replicas, nil
	case tick.GiveBack:
		c.hpa.Min, c.saved, c.minimumWrites = c.ownersMinimum(), nil, nil
	case tick.TryResize, tick.ResizePods:
		return c.resize(w)
	case tick.HoldPlaceholders:
		c.placeholders = w.Replicas
	}
	return nil
}

// resize goes on past a pod that admission refuses.
func (c *cluster) resize(w tick.Write) (err error) {
	for _, one := range w.Resizes {
		p := c.pods[one.Pod]
		cores, memory := p.asked, p.memory
		for _, size := range one.Sizes {
			if size.Resource == settings.CPU {
				cores = size.To
			} else {
				memory = size.To
			}
		}
		if more := cores - max(p.asked, cmp.Or(p.request, c.Request)); c.active.has(NoResizes) || more > 0 && !c.quotaHolds(more) {
			err = problem.RequestsRefused.Because("admission refuses it")
		} else if w.Kind == tick.ResizePods {
			p.asked, p.memory = cores, memory
		}
	}
	return err
}

func (c *cluster) minimumIsOwners() bool {
	return c.saved == nil || c.saved.IsOwners(c.hpa.Min, c.minimumWrites, nil)
}

// ownersMinimum is what Tidetable takes it to be.
func (c *cluster) ownersMinimum() int32 {
	if c.minimumIsOwners() {
		return c.hpa.Min
	}
	return c.saved.Original
}

// applyMinimum is a GitOps tool's sync.
func (c *cluster) applyMinimum(minimum int32) {
	c.hpa.Min, c.minimumWrites = minimum, []decide.MinimumWrite{{Manager: gitOps.Manager, At: c.now, ServerSide: true}}
}

// admit is the webhook, which sizes new pods by the stored status.
func (c *cluster) admit() {
	c.admitted, c.admittedMemory = 0, 0
	for _, size := range c.configMap.Status.Sizing.Sizes {
		switch {
		case c.configMap.Annotations[control.PausedKey] != "":
		case size.Resource == settings.CPU:
			c.admitted = size.To
		default:
			c.admittedMemory = size.To
		}
	}
}

func (c *cluster) annotate(key, value string) {
	c.edits++
	delete(c.annotations, settings.Prefix+key)
	if value != "" {
		c.annotations[settings.Prefix+key] = value
	}
}

// control makes the ConfigMap if need be, as the commands do. It is false where that is refused.
func (c *cluster) control(key, value string) bool {
	if c.active.has(NoConfigMaps) {
		return false
	}
	annotations := map[string]string{}
	maps.Copy(annotations, c.configMap.Annotations)
	annotations[key] = value
	c.configMap.Exists, c.configMap.Annotations = true, annotations
	return true
}

package realcluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/load"
)

const pollInterval = 500 * time.Millisecond

// A Sample is a Deployment at one moment.
type Sample struct {
	At              time.Time
	Replicas, Ready int32
	// Plan is nil where no schedule can be read.
	Plan *schedule.Schedule
}

// Trusted reports whether there is a schedule to follow.
func (s Sample) Trusted() bool { return s.Plan != nil && s.Plan.Trusted && !s.Plan.Expired(s.At) }

// A Watch samples a Deployment until the test ends, and notes each change in the timeline.
type Watch struct {
	cluster *Cluster
	name    string
	wave    load.Wave
	noted   map[string]string

	planText string
	plan     *schedule.Schedule

	lock    sync.Mutex
	samples []Sample
}

// Watch starts a Watch. The edges of a square wave go into the timeline too.
func (c *Cluster) Watch(name string, wave load.Wave) *Watch {
	c.t.Helper()
	w := &Watch{cluster: c, name: name, wave: wave, noted: map[string]string{}}
	ctx := c.t.Context()
	c.Must(w.look(ctx))
	go func() {
		for ctx.Err() == nil {
			time.Sleep(pollInterval)
			if err := w.look(ctx); err != nil && ctx.Err() == nil {
				w.noteChange("pods", "the API server does not answer")
			}
		}
	}()
	return w
}

func (w *Watch) look(ctx context.Context) error {
	c := w.cluster
	if w.wave.Shape == load.Square {
		w.noteChange("load", fmt.Sprintf("load is %g requests a second", w.wave.Rate(time.Now())))
	}
	d, err := c.Client.AppsV1().Deployments(c.Apps).Get(ctx, w.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	sample := Sample{At: time.Now(), Replicas: *d.Spec.Replicas, Ready: d.Status.ReadyReplicas}
	w.noteChange("pods", fmt.Sprintf("%d replicas, %d Ready", sample.Replicas, sample.Ready))

	stored, err := c.Client.CoreV1().ConfigMaps(c.Apps).Get(ctx, "tidetable-"+w.name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if text := stored.Data["schedule.json"]; text != w.planText {
		w.planText = text
		if w.plan, err = schedule.Parse([]byte(text)); err != nil {
			w.plan = nil
			w.noteChange("plan", "no schedule can be read")
		} else {
			w.noteChange("plan", fmt.Sprintf("revision %d, trusted %t: %s", w.plan.Revision, w.plan.Trusted, w.plan.Why))
		}
	}
	sample.Plan = w.plan

	w.lock.Lock()
	defer w.lock.Unlock()
	w.samples = append(w.samples, sample)
	return nil
}

func (w *Watch) noteChange(subject, text string) {
	if w.noted[subject] != text {
		w.noted[subject] = text
		Note(w.name + ": " + text)
	}
}

// Now returns the latest sample.
func (w *Watch) Now() Sample {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.samples[len(w.samples)-1]
}

// Between waits until a time, and returns the samples of [from, to). It ends the test if there are none.
func (w *Watch) Between(from, to time.Time) []Sample {
	w.cluster.t.Helper()
	time.Sleep(time.Until(to))
	w.lock.Lock()
	defer w.lock.Unlock()
	samples := slices.DeleteFunc(slices.Clone(w.samples), func(s Sample) bool { return s.At.Before(from) || !s.At.Before(to) })
	if len(samples) == 0 {
		w.cluster.t.Fatalf("%s was not seen from %s to %s", w.name, from.Format(time.TimeOnly), to.Format(time.TimeOnly))
	}
	return samples
}

// Fewest returns the lowest count that was asked for, and the lowest that was Ready.
func Fewest(samples []Sample) (replicas, ready int32) {
	replicas, ready = samples[0].Replicas, samples[0].Ready
	for _, s := range samples {
		replicas, ready = min(replicas, s.Replicas), min(ready, s.Ready)
	}
	return replicas, ready
}

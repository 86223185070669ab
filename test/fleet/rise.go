package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
)

const scheduleKey = "schedule.json"

var errLate = errors.New("the schedules were not all stored before they were due")

// riseAlone times a few Deployments that are each due at a moment of their own.
func (b *bench) riseAlone(ctx context.Context) error {
	var delays []time.Duration
	for i := range min(5, len(b.deployments)) {
		delay, err := b.rise(ctx, b.deployments[i:i+1], 20, 2*time.Second)
		if err != nil {
			return err
		}
		delays = append(delays, delay...)
	}
	fmt.Printf("due to written, one Deployment: %.3f s at worst of %d\n", slices.Max(delays).Seconds(), len(delays))
	return nil
}

// riseTogether times the whole fleet, due at one moment.
func (b *bench) riseTogether(ctx context.Context) error {
	// A rehearsal on a few, for a rise that is an hour off, shows how much notice this machine needs.
	few, began := b.deployments[:min(len(b.deployments), 100)], time.Now()
	if err := each(ctx, few, func(_ int, d *appsv1.Deployment) error { return b.scheduleRise(ctx, d, 40, began.Add(time.Hour)) }); err != nil {
		return err
	}
	notice := 3*time.Second + time.Since(began)*time.Duration(3*len(b.deployments))/time.Duration(2*len(few))
	delays, err := b.rise(ctx, b.deployments, 40, notice)
	if errors.Is(err, errLate) {
		if err = b.awaitQuiet(ctx); err == nil {
			delays, err = b.rise(ctx, b.deployments, 60, 2*notice)
		}
	}
	if err != nil {
		return err
	}
	fmt.Printf("due to written, all at once: %.3f s for the last, %.3f s at the median\n", delays[len(delays)-1].Seconds(), delays[len(delays)/2].Seconds())
	return nil
}

// rise makes a count due after some notice, and returns how much later a watch saw each write, in order.
func (b *bench) rise(ctx context.Context, deployments []*appsv1.Deployment, count int32, notice time.Duration) ([]time.Duration, error) {
	due := time.Now().Add(notice)
	if err := each(ctx, deployments, func(_ int, d *appsv1.Deployment) error { return b.scheduleRise(ctx, d, count, due) }); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithDeadline(ctx, due.Add(10*time.Minute))
	defer cancel()
	var list appsv1.DeploymentList
	if err := b.kube.List(ctx, &list, client.Limit(1)); err != nil {
		return nil, err
	}
	changes, err := b.kube.Watch(ctx, &list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	if err != nil {
		return nil, err
	}
	defer changes.Stop()
	if time.Now().After(due) {
		return nil, errLate
	}
	var delays []time.Duration
	risen := map[types.UID]bool{}
	for change := range changes.ResultChan() {
		if d, ok := change.Object.(*appsv1.Deployment); ok && *d.Spec.Replicas == count && !risen[d.UID] {
			if time.Now().Before(due) {
				return nil, fmt.Errorf("%s/%s rose %s early", d.Namespace, d.Name, time.Until(due))
			}
			risen[d.UID], delays = true, append(delays, time.Since(due))
			if len(delays) == len(deployments) {
				return delays, nil
			}
		}
	}
	return nil, fmt.Errorf("only %d of %d Deployments were seen to rise", len(delays), len(deployments))
}

// scheduleRise shifts a schedule so that the lookahead reaches its second slot at due, and raises it from there on.
func (b *bench) scheduleRise(ctx context.Context, d *appsv1.Deployment, count int32, due time.Time) error {
	record, err := store.Get(ctx, b.kube, d)
	if err != nil {
		return err
	}
	s, err := record.Schedule()
	if err != nil {
		return err
	}
	status, _ := record.Status()
	s.Trusted, s.Start = true, due.Add(status.Lookahead.Duration-s.Step.Duration)
	for i := 1; i < len(s.Replicas); i++ {
		s.Replicas[i] = count
	}
	text, err := s.Marshal()
	if err != nil {
		return err
	}
	patch, err := json.Marshal(corev1.ConfigMap{Data: map[string]string{scheduleKey: string(text)}})
	if err != nil {
		return err
	}
	return b.kube.Patch(ctx, record.Object, client.RawPatch(types.MergePatchType, patch))
}

package integration

import (
	"context"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestAPanicOnOneDeploymentIsContained(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Settings: brisk(), Model: steadyCPU(1.2)})
	}
	reading, writing, sound := deploy("panics-reading"), deploy("panics-writing"), deploy("sound")
	sound.Backfill(threeDays)

	faulty := interceptor.NewClient(kubeClientFor(bed, bed.KubeconfigOf("planner")), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			if key.Name == store.CacheName(reading.Ref) || key.Name == store.Name(writing.Ref) {
				panic("injected")
			}
			return c.Get(ctx, key, object, options...)
		},
	})
	planThrough(t, bed, faulty, time.Now())
	wantFlatPlan(t, bed, sound, 2)
	reading.AwaitEvent("PlanFailed", "a bug in Tidetable")
	writing.AwaitEvent("PlanFailed", "a bug in Tidetable")
}

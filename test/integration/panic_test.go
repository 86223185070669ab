package integration

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tidetable/tidetable/internal/config"
	"github.com/tidetable/tidetable/internal/planjob"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/internal/usage"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestAPanicOnOneDeploymentIsContained(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Settings: brisk(), Model: steadyCPU(1.2)})
	}
	reading, writing, sound := deploy("panics-reading"), deploy("panics-writing"), deploy("sound")
	sound.Backfill(threeDays)

	ctrllog.SetLogger(logr.Discard())
	cfg, err := config.Load(bed.ConfigFile())
	bed.Must(err)
	prometheus, err := usage.New(cfg)
	bed.Must(err)
	rest, err := clientcmd.BuildConfigFromFlags("", bed.KubeconfigOf("planner"))
	bed.Must(err)
	rest.QPS = -1
	kube, err := client.NewWithWatch(rest, client.Options{})
	bed.Must(err)
	faulty := interceptor.NewClient(kube, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			if key.Name == store.CacheName(reading.Name) || key.Name == store.Name(writing.Name) {
				panic("injected")
			}
			return c.Get(ctx, key, object, options...)
		},
	})
	var log strings.Builder
	job := planjob.Job{Kube: faulty, Prometheus: prometheus, Config: cfg, Now: time.Now, Log: slog.New(slog.NewTextHandler(&log, nil))}
	if err := job.Run(t.Context()); err != nil {
		t.Fatalf("%v:\n%s", err, &log)
	}
	wantFlatPlan(t, bed, sound, 2)
	reading.AwaitEvent("PlanFailed", "a bug in Tidetable")
	writing.AwaitEvent("PlanFailed", "a bug in Tidetable")
}

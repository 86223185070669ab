package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// neverBelow fails the test if, from now to its end, any write leaves fewer replicas.
func neverBelow(t *testing.T, bed *testbed.Bed, app *testbed.App, least int32) {
	t.Helper()
	kube, only := kubeClientFor(bed, bed.Kubeconfig), fields.OneTermEqualSelector("metadata.name", app.Name)
	scoped := func(options metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Raw: &options, Namespace: app.Namespace, FieldSelector: only}
	}
	_, informer, changes, stopped := watchtools.NewIndexerInformerWatcher(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := app.Kind.NewList()
			return list, kube.List(ctx, list, scoped(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return kube.Watch(ctx, app.Kind.NewList(), scoped(options))
		},
	}, app.Kind.New())
	context.AfterFunc(t.Context(), changes.Stop)
	cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced)
	var counts []int32
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case change := <-changes.ResultChan():
				counts = append(counts, workload.Of(change.Object.(client.Object)).Replicas)
			case <-stopped:
				return
			}
		}
	})
	t.Cleanup(func() {
		watching.Wait()
		if len(counts) == 0 || slices.Min(counts) < least {
			t.Errorf("%s ran %v replicas, and its load needs %d", app.Name, slices.Compact(counts), least)
		}
	})
}

func TestTheLeaderIsKilledJustBeforeARise(t *testing.T) {
	bed := testbed.New(t)
	const lookahead = 30 * time.Second
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk("application-time-to-start", lookahead.String()), Model: steadyCPU(2.6)})
	pinned := bed.Deploy(testbed.Spec{Name: "pinned", Settings: brisk(), Model: steadyCPU(0.3)})
	putControl(t, bed, pinned, control.PinKey, "3 for 1h")
	leader := bed.StartApplier("--leader-elect")
	pinned.AwaitReplicas(3)
	standby := bed.StartApplier("--leader-elect")
	if standby.MustMetric("tidetable_applier_leader") != 0 {
		t.Fatal("both appliers lead")
	}
	neverBelow(t, bed, web, 4)
	neverBelow(t, bed, pinned, 3)
	pinUntil := func() time.Time {
		status, _ := recordOf(t, bed, pinned).Status()
		return status.Controls.Pin.Until
	}
	until := pinUntil()

	due := time.Now().Add(3 * time.Second)
	publishStep(t, bed, web, due.Add(lookahead), 4, 9)
	leader.Kill()
	web.AwaitReplicas(9)
	if late := time.Since(due); late > lookahead {
		t.Errorf("the rise was %s late, so the load came before it", late.Round(time.Second))
	}
	standby.AwaitMetric(1, "tidetable_scale_writes_total")
	awaitHold(t, bed, pinned, "")
	if writes := standby.MustMetric("tidetable_scale_writes_total"); writes != 1 {
		t.Errorf("the new leader wrote %g times, for one rise", writes)
	}
	if got := pinUntil(); !got.Equal(until) {
		t.Errorf("the pin's end moved from %s to %s", until, got)
	}
}

func TestALeaderThatIsStoppedGivesUpItsLease(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(2.6)})
	leader := bed.StartApplier("--leader-elect")
	web.AwaitReplicas(4)
	if code := leader.Stop(); code != 0 {
		t.Errorf("the leader ended with code %d", code)
	}
	lease, err := bed.Client.CoordinationV1().Leases(bed.Namespace).Get(t.Context(), "tidetable-applier", metav1.GetOptions{})
	bed.Must(err)
	if *lease.Spec.HolderIdentity != "" {
		t.Errorf("a standby would have to wait for the lease of %s to run out", *lease.Spec.HolderIdentity)
	}
}

func TestThePlannerIsKilledAndStaysAwayUntilTheScheduleExpires(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 6, Settings: brisk(), Model: steadyCPU(2.6)})
	web.Backfill(threeDays)
	publishStep(t, bed, web, time.Now().Add(time.Hour), 6)
	neverBelow(t, bed, web, 4)
	bed.StartApplier()

	startPlannerUntil(bed, "web").Kill()
	bed.Prometheus.Inject(nil)
	wantRevision(t, bed, 1, web)
	awaitHold(t, bed, web, "")
	bed.Must(web.Between(6, 6)())

	// With no schedule left, it follows live usage down and up.
	publishStep(t, bed, web, time.Now().Add(2*time.Second), 6)
	web.AwaitReplicas(4)
	setCPU(web, 3.4)
	web.AwaitReplicas(5)

	bed.Plan().OK()
	if s := planOf(t, bed, web); s.Revision != 3 || len(s.Replicas) == 0 || s.Expired(time.Now()) {
		t.Errorf("the next run did not take over:\n%s", s.Text())
	}
}

func TestPrometheusIsDownThenSlowThenEmpty(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure("prometheus: {timeout: 2s}")
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk(), Model: steadyCPU(2.6)})
	web.Backfill(threeDays)
	bed.Eventually(func() error {
		if result := bed.Plan(); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	rising := bed.Deploy(testbed.Spec{Name: "rising", Settings: brisk("application-time-to-start", "1s"), Model: steadyCPU(0.3)})
	bed.StartApplier()
	// Load above the schedule is what only live usage knows of.
	setCPU(web, 4.1)
	web.AwaitReplicas(6)
	neverBelow(t, bed, web, 6)

	for i, fault := range []testbed.Fault{testbed.Down, testbed.Slow(time.Hour), testbed.Empty} {
		bed.Prometheus.Inject(fault)
		count := int32(2 + i)
		publishStep(t, bed, rising, time.Now().Add(2*time.Second), count-1, count)
		rising.AwaitReplicas(count)
		bed.Plan()
		wantFlatPlan(t, bed, web, 4)
		awaitHold(t, bed, web, decide.UsageUnknown)
	}
	bed.Prometheus.Inject(nil)
	setCPU(web, 5.4)
	web.AwaitReplicas(8)
}

func TestTheAPIServerIsRestarted(t *testing.T) {
	bed := testbed.NewAlone(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk("application-time-to-start", "1s"), Model: steadyCPU(2.6)})
	paused := bed.Deploy(testbed.Spec{Name: "paused", Replicas: 3, Settings: brisk(), Model: steadyCPU(0.3)})
	putControl(t, bed, paused, control.PausedKey, "true")
	applier := bed.StartApplier()
	awaitHold(t, bed, web, "")
	due := time.Now().Add(2 * time.Second)
	publishStep(t, bed, web, due.Add(time.Second), 4, 7)

	bed.Eventually(func() error {
		if planned := applier.MustMetric("tidetable_planned_replicas", `deployment="web"`); planned < 4 {
			return errors.New("the applier has not seen the schedule")
		}
		return nil
	})
	// The rise falls due while it is away.
	bed.WithoutAPIServer(func() { applier.AwaitMetric(7, "tidetable_planned_replicas", `deployment="web"`) })
	web.AwaitReplicas(7)
	// Generations count the writes, which no watch could have followed through the restart.
	if webWrites, pausedWrites := web.Get().Generation-1, paused.Get().Generation-1; webWrites != 1 || pausedWrites != 0 {
		t.Errorf("want the one rise, got %d writes and %d while paused", webWrites, pausedWrites)
	}
	wantControlKept(t, bed, paused, control.PausedKey, "true")

	// The applier's watches come back too.
	putControl(t, bed, paused, control.PausedKey, "")
	paused.AwaitReplicas(2)
	paused.AwaitRollout()
	if applier.Ended() != nil {
		t.Error("the applier ended")
	}
}

func TestAScheduleIsDeletedOrSpoilt(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*testing.T, *testbed.Bed, *testbed.App){
		"deleted": func(t *testing.T, bed *testbed.Bed, app *testbed.App) {
			deleteConfigMap(t, bed, store.Name(app.Ref))
		},
		"nonsense": func(_ *testing.T, bed *testbed.Bed, app *testbed.App) {
			bed.Kubectl("patch", "configmap", store.Name(app.Ref), "--type=merge", "-p",
				`{"data": {"schedule.json": "{\"format\": 1, \"replicas\": [-1", "status.json": "[]"}, "binaryData": {"revisions.json.gz": "AAAA"}}`).OK()
		},
	} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk(), Model: steadyCPU(2.6)})
			web.Backfill(threeDays)
			pinned := bed.Deploy(testbed.Spec{Name: "pinned", Settings: brisk(), Model: steadyCPU(0.3)})
			bed.Plan().OK()
			putControl(t, bed, pinned, control.PinKey, "3 for 1h")
			bed.StartApplier()
			pinned.AwaitReplicas(3)
			awaitHold(t, bed, web, "")
			before, _ := recordOf(t, bed, pinned).Status()
			neverBelow(t, bed, web, 4)
			neverBelow(t, bed, pinned, 3)

			spoil(t, bed, web)
			spoil(t, bed, pinned)
			bed.Eventually(func() error {
				if status, _ := recordOf(t, bed, pinned).Status(); status.Controls.Pin == nil || !status.Controls.Pin.Until.Equal(before.Controls.Pin.Until) {
					return fmt.Errorf("the pin is %+v, and was %+v", status.Controls.Pin, before.Controls.Pin)
				}
				return nil
			})
			allStay(bed, 4*time.Second, map[*testbed.App]int32{web: 4, pinned: 3})

			bed.Plan().OK()
			wantFlatPlan(t, bed, web, 4)
			wantControlKept(t, bed, pinned, control.PinKey, "3 for 1h")
		})
	}
}

func TestAScheduleInANewerFormatIsNeitherOverwrittenNorMisread(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Settings: brisk(), Model: steadyCPU(0.3)})
	// Read as today's format, it would ask for 50.
	publishStep(t, bed, web, time.Now().Add(time.Hour), 50)
	newer := strings.Replace(recordOf(t, bed, web).ScheduleText(), `"format":1`, `"format":999`, 1)
	overwriteSchedule(bed, web, newer)

	bed.StartApplier()
	bed.Plan()
	web.AwaitEvent("PlanFailed", "newer format", "upgrade")
	awaitHold(t, bed, web, decide.ScheduleUnreadable)
	web.StaysAt(3, pastTheDelay)
	setCPU(web, 2.6)
	web.AwaitReplicas(4)
	if got := recordOf(t, bed, web).ScheduleText(); got != newer {
		t.Errorf("the schedule became %s", got)
	}
}

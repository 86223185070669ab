package applier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

const interval = 15 * time.Second

var (
	scheme = workload.Scheme()
	web    = client.ObjectKey{Namespace: "shop", Name: "web"}
	webRef = workload.Ref{Kind: workload.Deployment, Namespace: web.Namespace, Name: web.Name}
)

// A harness is a Deployment of one-core pods in a fake cluster, with a clock that the test moves.
type harness struct {
	t   rapid.TB
	ctx context.Context
	// kube is how people write. Appliers go through refuse first.
	kube   client.Client
	faulty client.Client
	refuse func(client.Object) error
	// appliers take turns at each tick.
	appliers []*Applier
	now      time.Time
	// load is spread over the pods. each is what a pod uses besides, by target.
	load   float64
	each   map[string]float64
	events []corev1.Event
}

func newHarness(t rapid.TB, replicas int32, pairs ...string) *harness {
	h := &harness{t: t, ctx: context.Background(), now: time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC), load: 0.1}
	h.refuse = func(client.Object) error { return nil }
	cluster := fake.NewClientBuilder().WithScheme(scheme).WithReturnManagedFields().
		WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: web.Namespace}}).Build()
	h.kube = client.WithFieldOwner(cluster, "a-person")
	h.faulty = interceptor.NewClient(cluster, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			if event, ok := object.(*corev1.Event); ok {
				h.events = append(h.events, *event)
				return nil
			}
			if err := h.refuse(object); err != nil {
				return err
			}
			return c.Create(ctx, object, options...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			if err := h.refuse(object); err != nil {
				return err
			}
			return c.Patch(ctx, object, patch, options...)
		},
		// The fake's status takes no annotation, as the API server's does.
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			if err := h.refuse(object); err != nil {
				return err
			}
			return c.Patch(ctx, object, patch)
		},
		// The fake would write the whole of what it is given, and has no managers for a subresource.
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, object client.Object, options ...client.SubResourceUpdateOption) error {
			if err := h.refuse(object); err != nil {
				return err
			}
			d, body := h.deployment(), (&client.SubResourceUpdateOptions{}).ApplyOptions(options).SubResourceBody
			d.Spec.Replicas = &body.(*autoscalingv1.Scale).Spec.Replicas
			return c.Update(ctx, d, client.FieldOwner(Component))
		},
	})
	labels := map[string]string{"app": "web"}
	h.must(h.kube.Create(h.ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: web.Name, UID: "1"},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}},
	}))
	h.set(append([]string{"enabled=true", "scale-down-delay=30s"}, pairs...)...)
	h.restart()
	return h
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) restart() { h.appliers = []*Applier{h.newApplier("first")} }

func (h *harness) newApplier(install string) *Applier {
	a := New(Options{
		Kube: h.faulty, Live: h.live, Config: config.Default(), Install: install, Interval: interval,
		Now: func() time.Time { return h.now }, Log: slog.New(slog.DiscardHandler),
	})
	a.addRelated = func(ctx context.Context, w *workload.Workload) error {
		for i := range w.Replicas {
			w.Adopt([]corev1.Pod{warmPod(fmt.Sprint(i))})
		}
		return workload.AddHPAs(ctx, a.Kube, w.Namespace, []*workload.Workload{w})
	}
	return a
}

func warmPod(name string) corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("1G")}
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: web.Namespace, Name: name, Labels: map[string]string{"app": "web", appsv1.DefaultDeploymentUniqueLabelKey: "hash"},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: web.Name + "-hash", Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Resources: corev1.ResourceRequirements{Requests: requests}}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func (h *harness) live(_ context.Context, queries []prom.Query) (readings []prom.Reading) {
	for _, query := range queries {
		reading, pods := prom.Reading{Scrape: time.Second, Pods: map[string]map[string]float64{}}, h.replicas()
		for i := range pods {
			reading.Pods[fmt.Sprint(i)] = map[string]float64{"app": h.load/float64(pods) + h.each[query.Measure.Target]}
		}
		readings = append(readings, reading)
	}
	return readings
}

// run takes some ticks. Like the watches, it brings up each HPA's target too.
func (h *harness) run(ticks int) {
	h.t.Helper()
	for range ticks {
		h.now = h.now.Add(interval)
		keys := []workload.Ref{webRef}
		for _, hpa := range h.hpas() {
			keys = append(keys, targetOf(&hpa))
		}
		for _, a := range h.appliers {
			a.rereadNamespaces(h.ctx)
			a.Measure(h.ctx)
			for _, key := range slices.Compact(keys) {
				for result := (reconcile.Result{RequeueAfter: catchUp}); result.RequeueAfter == catchUp; {
					var err error
					result, err = a.Reconcile(h.ctx, key)
					h.must(err)
				}
			}
		}
	}
}

func (h *harness) deployment() *appsv1.Deployment {
	d := &appsv1.Deployment{}
	h.must(client.IgnoreNotFound(h.kube.Get(h.ctx, web, d)))
	return d
}

func (h *harness) replicas() int32 { return workload.Of(h.deployment()).Replicas }

func (h *harness) wantReplicas(want int32) {
	h.t.Helper()
	if got := h.replicas(); got != want {
		h.t.Fatalf("%d replicas, want %d; the status is %s", got, want, h.record().StatusText())
	}
}

// set writes settings as key=value. An empty value removes one.
func (h *harness) set(pairs ...string) {
	d := h.deployment()
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, settings.Prefix+key, value)
		if value == "" {
			delete(d.Annotations, settings.Prefix+key)
		}
	}
	h.must(h.kube.Update(h.ctx, d))
}

func (h *harness) record() *store.Record {
	record, _ := store.Get(h.ctx, h.kube, h.deployment())
	return &record
}

func (h *harness) status() tick.Status {
	status, _ := h.record().Status()
	return status
}

func (h *harness) control(key, value string) {
	h.must(h.record().SetControls(h.ctx, h.kube, map[string]string{key: value}))
}

// publish stores a trusted schedule that asks for one count all day.
func (h *harness) publish(replicas int32, more ...schedule.Target) {
	record, err := store.Ensure(h.ctx, h.kube, h.kube, h.deployment(), nil)
	h.must(err)
	h.must(record.Publish(h.ctx, h.kube, &schedule.Schedule{
		Trusted: true, PlannedAt: h.now, Start: h.now, Step: schedule.Duration{Duration: 24 * time.Hour}, Replicas: []int32{replicas},
		Targets: append([]schedule.Target{{Name: settings.CPU, Amount: 0.7, Request: 1}}, more...),
	}, nil))
}

func (h *harness) addHPA(name string, least int32, owners ...metav1.OwnerReference) {
	h.must(h.kube.Create(h.ctx, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: name, UID: types.UID(name), OwnerReferences: owners},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{Kind: "Deployment", Name: web.Name}, MinReplicas: &least, MaxReplicas: 50,
		},
	}))
}

func (h *harness) hpas() []autoscalingv2.HorizontalPodAutoscaler {
	var list autoscalingv2.HorizontalPodAutoscalerList
	h.must(h.kube.List(h.ctx, &list))
	return list.Items
}

func (h *harness) refuseConfigMaps() {
	h.refuse = func(object client.Object) error {
		if _, ok := object.(*corev1.ConfigMap); ok {
			return apierrors.NewForbidden(corev1.Resource("configmaps"), object.GetName(), errors.New("exceeded quota"))
		}
		return nil
	}
}

// told counts the Events of a reason whose message holds a text.
func (h *harness) told(reason, text string) (count int) {
	for _, event := range h.events {
		if event.Reason == reason && strings.Contains(event.Message, text) {
			count++
		}
	}
	return count
}

// wantWarning looks for one Event, and for the metric that alerts go by.
func (h *harness) wantWarning(reason, text string) {
	h.t.Helper()
	if h.told(reason, text) != 1 || h.metric(h.appliers[0], "tidetable_problem", reason) != 1 {
		h.t.Fatalf("want one %s Warning with %q and its metric, got %+v", reason, text, h.events)
	}
}

// metric returns the value of a gauge that has a label's value, or NaN.
func (h *harness) metric(a *Applier, name, label string) float64 {
	registry := prometheus.NewRegistry()
	h.must(a.metrics.register(registry))
	scrape := httptest.NewRecorder()
	a.metrics.handler(registry).ServeHTTP(scrape, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", nil))
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(scrape.Body)
	h.must(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			for _, pair := range m.GetLabel() {
				if family.GetName() == name && pair.GetValue() == label {
					return m.GetGauge().GetValue()
				}
			}
		}
	}
	return math.NaN()
}

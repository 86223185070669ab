package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

const metricsAPI = "metrics.k8s.io/v1beta1"

// serveCadvisor gives each sample its own timestamp, so that a late scrape on a busy machine does not bend a rate.
// Prometheus does not mark such a series stale when it ends, which is true of the real cAdvisor's too.
// The parameter namespace limits it to one.
func (n *node) serveCadvisor(w http.ResponseWriter, request *http.Request) {
	if _, fails := n.unscraped.Load(request.FormValue("namespace")); fails {
		http.Error(w, "the kubelet is busy", http.StatusServiceUnavailable)
		return
	}
	n.scraped.Store(true)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.advance()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	for _, pod := range n.running {
		if only := request.FormValue("namespace"); only != "" && only != pod.namespace {
			continue
		}
		for _, r := range pod.readings() {
			fmt.Fprint(w, r.metric, "{")
			// VictoriaMetrics marks a series stale when its labels come in another order.
			own := pod.meter.labels(r)
			for _, name := range slices.Sorted(maps.Keys(own)) {
				fmt.Fprintf(w, "%s=%q,", name, own[name])
			}
			value, at := pod.scraped(r)
			fmt.Fprintf(w, "} %g %d\n", value, at.UnixMilli())
		}
	}
}

// registerMetricsAPI has the API server pass requests for metrics.k8s.io to the node.
func (n *node) registerMetricsAPI(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/"+metricsAPI, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": %q,
			"resources": [{"name": "pods", "namespaced": true, "kind": "PodMetrics", "verbs": ["list"]}]}`, metricsAPI)
	})
	mux.HandleFunc("GET /apis/"+metricsAPI+"/pods", n.servePodMetrics)
	mux.HandleFunc("GET /apis/"+metricsAPI+"/namespaces/{namespace}/pods", n.servePodMetrics)
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = silent
	server.StartTLS()

	if _, err := n.client.CoreV1().Services("kube-system").Create(ctx, localService("metrics"), metav1.CreateOptions{}); err != nil {
		return err
	}
	registration := fmt.Appendf(nil, `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
		"metadata": {"name": "v1beta1.metrics.k8s.io"},
		"spec": {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
			"insecureSkipTLSVerify": true, "service": {"namespace": "kube-system", "name": "metrics", "port": %d}}}`,
		server.Listener.Addr().(*net.TCPAddr).Port)
	api := n.client.Discovery().RESTClient()
	if err := api.Post().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices").Body(registration).Do(ctx).Error(); err != nil {
		return err
	}
	return poll(patience, func() error { return api.Get().AbsPath("/apis", metricsAPI, "pods").Do(ctx).Error() })
}

func (n *node) servePodMetrics(w http.ResponseWriter, r *http.Request) {
	selector, err := labels.Parse(r.FormValue("labelSelector"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	namespace := r.PathValue("namespace")
	list := metricsv1beta1.PodMetricsList{TypeMeta: metav1.TypeMeta{APIVersion: metricsAPI, Kind: "PodMetricsList"}}
	n.mu.Lock()
	for _, pod := range n.running {
		asked := (namespace == "" || namespace == pod.namespace) && selector.Matches(labels.Set(pod.labels))
		if asked && n.models[pod.owner].MetricsAPI {
			list.Items = append(list.Items, pod.metrics())
		}
	}
	n.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(list) // It fails only if the client has gone.
}

func (p *runningPod) metrics() metricsv1beta1.PodMetrics {
	metrics := metricsv1beta1.PodMetrics{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: p.pod, Labels: p.labels},
		Timestamp:  metav1.NewTime(p.read),
		Window:     metav1.Duration{Duration: time.Second},
	}
	for _, c := range p.containers {
		metrics.Containers = append(metrics.Containers, metricsv1beta1.ContainerMetrics{Name: c.name, Usage: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewScaledQuantity(int64(c.cores*1e9), resource.Nano),
			corev1.ResourceMemory: *resource.NewQuantity(int64(c.memory), resource.BinarySI),
		}})
	}
	return metrics
}

package workload

import (
	"fmt"
	"testing"
)

func TestWhichServiceAURLNames(t *testing.T) {
	for url, want := range map[string]string{
		"http://prometheus-operated.monitoring.svc:9090":        "monitoring/prometheus-operated",
		"https://prom-0.prom.monitoring.svc.cluster.local/path": "monitoring/prom",
		"http://prom.monitoring:9090":                           "monitoring/prom",
		"http://prom:9090":                                      "tidetable/prom",
		"https://mimir.eu.example/prometheus":                   "",
		"http://127.0.0.1:9090":                                 "",
		"":                                                      "",
	} {
		var got string
		for _, service := range ServicesAt("tidetable", url) {
			got += fmt.Sprintf("%s/%s", service.Namespace, service.Name)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

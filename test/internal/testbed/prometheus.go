package testbed

import (
	"fmt"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// Scrape starts a further Prometheus for this test. It scrapes servers every second, by job name, and labels their
// series as the Prometheus Operator would.
func (b *Bed) Scrape(honorLabels bool, jobs map[string]*Server) promv1.API {
	b.t.Helper()
	client, err := api.NewClient(api.Config{Address: b.StartScraper(honorLabels, jobs)})
	b.Must(err)
	return promv1.NewAPI(client)
}

// StartScraper is Scrape, but returns the Prometheus' URL.
func (b *Bed) StartScraper(honorLabels bool, jobs map[string]*Server) string {
	b.t.Helper()
	config := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for job, server := range jobs {
		target, err := url.Parse(server.MetricsURL)
		b.Must(err)
		config += fmt.Sprintf("- {job_name: %q, honor_labels: %t, static_configs: [{targets: [%q], labels: {namespace: tidetable}}]}\n",
			job, honorLabels, target.Host)
	}
	address := FreeAddress()
	b.StartProgram(Tool("prometheus"), "http://"+address+"/-/ready", nil,
		"--config.file="+b.WriteFile("prometheus.yaml", config), "--web.listen-address="+address, "--storage.tsdb.path="+b.t.TempDir())
	return "http://" + address
}

// Query asks the real Prometheus, past the proxy, for an instant vector.
func (b *Bed) Query(query string, at time.Time) model.Vector {
	b.t.Helper()
	client, err := api.NewClient(api.Config{Address: shared.prometheus})
	b.Must(err)
	value, _, _, err := promv1.NewAPI(client).Query(b.t.Context(), query, at)
	b.Must(err)
	vector, ok := value.(model.Vector)
	if !ok {
		b.t.Fatalf("%s gives a %s, not a vector", query, value.Type())
	}
	return vector
}

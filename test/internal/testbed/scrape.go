package testbed

import (
	"fmt"
	"net/http"
	"net/url"
	"os/exec"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
)

// Scrape starts a further Prometheus for this test. It scrapes servers every second, by job name, and labels their
// series as the Prometheus Operator would.
func (b *Bed) Scrape(honorLabels bool, jobs map[string]*Server) promv1.API {
	b.t.Helper()
	config := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for job, server := range jobs {
		target, err := url.Parse(server.MetricsURL)
		b.Must(err)
		config += fmt.Sprintf("- {job_name: %q, honor_labels: %t, static_configs: [{targets: [%q], labels: {namespace: tidetable}}]}\n",
			job, honorLabels, target.Host)
	}
	address := freePort().String()
	process, err := startProcess(exec.Command(Tool("prometheus"), "--config.file="+b.WriteFile("prometheus.yaml", config),
		"--web.listen-address="+address, "--storage.tsdb.path="+b.t.TempDir()))
	b.Must(err)
	b.t.Cleanup(process.Kill)
	b.Must(process.awaitReady(http.DefaultClient, "http://"+address+"/-/ready"))
	client, err := api.NewClient(api.Config{Address: "http://" + address})
	b.Must(err)
	return promv1.NewAPI(client)
}

package testbed

import (
	"fmt"
	"net/http"
)

// scrapeOwnPods is a job that takes this bed's series from the node, every second.
func (b *Bed) scrapeOwnPods() string {
	return fmt.Sprintf("{job_name: kubelet, scrape_interval: 1s, params: {namespace: [%s]}, static_configs: [{targets: [%q]}]}", b.Namespace, shared.cadvisor)
}

// StartVictoriaMetrics starts one for this test, which scrapes the bed's pods, and returns its URL.
func (b *Bed) StartVictoriaMetrics() string {
	b.t.Helper()
	address := FreeAddress()
	b.StartProgram(Tool("victoria-metrics"), "http://"+address+"/health", nil, "-httpListenAddr="+address, "-storageDataPath="+b.t.TempDir(),
		"-promscrape.config="+b.WriteFile("victoria.yaml", "scrape_configs: ["+b.scrapeOwnPods()+"]"), "-search.latencyOffset=2s", "-memory.allowedBytes=256MB")
	b.victoriaMetrics = "http://" + address
	return b.victoriaMetrics
}

// flushVictoriaMetrics makes all that was written readable. Otherwise it appears a month's partition at a time, and a
// planner that runs in between caches a history that lacks the other month.
func (b *Bed) flushVictoriaMetrics() {
	b.t.Helper()
	if b.victoriaMetrics != "" {
		_, err := bodyOf(http.Get(b.victoriaMetrics + "/internal/force_flush"))
		b.Must(err)
	}
}

// StartReplica starts a further Prometheus with external labels, which scrapes the bed's pods, and returns its URL.
func (b *Bed) StartReplica(externalLabels string) string {
	b.t.Helper()
	address := FreeAddress()
	config := b.WriteFile(address+".yaml", fmt.Sprintf("{global: {external_labels: {%s}}, scrape_configs: [%s]}", externalLabels, b.scrapeOwnPods()))
	b.StartProgram(Tool("prometheus"), "http://"+address+"/-/ready", nil, prometheusFlags(config, address, b.t.TempDir())...)
	return "http://" + address
}

// FailScrapes makes every further scrape by the bed's own stores fail.
func (b *Bed) FailScrapes() { shared.node.unscraped.Store(b.Namespace, true) }

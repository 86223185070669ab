package kube

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
)

var serviceHost = regexp.MustCompile(`^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\.[a-z0-9.-]*)?$`)

// Prometheus returns a client. From outside the cluster, a Service's URL is reached through the API server's proxy.
func (c *Cluster) Prometheus(cfg config.Config) (*prom.Client, error) {
	proxied, ok := c.throughProxy(cfg.Prometheus.URL)
	if !ok || os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		// A live URL inside the cluster is out of reach from here, and the other has the same samples.
		if _, inside := c.throughProxy(cfg.Prometheus.LiveURL); inside {
			cfg.Prometheus.LiveURL = ""
		}
		return prom.New(cfg)
	}
	cfg.Prometheus.URL = proxied
	cfg.Prometheus.LiveURL, _ = c.throughProxy(cfg.Prometheus.LiveURL)
	// The API server keeps the Authorization header for itself, but passes on others, such as a tenant's.
	transport, err := rest.TransportFor(c.REST)
	if err != nil {
		return nil, err
	}
	return prom.NewVia(cfg, transport)
}

func (c *Cluster) throughProxy(address string) (string, bool) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "", false
	}
	service := serviceHost.FindStringSubmatch(parsed.Hostname())
	if service == nil {
		return "", false
	}
	port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	return strings.TrimSuffix(c.REST.Host, "/") + "/api/v1/namespaces/" + service[2] +
		"/services/" + parsed.Scheme + ":" + service[1] + ":" + port + "/proxy" + parsed.Path, true
}

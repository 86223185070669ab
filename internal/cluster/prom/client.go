// Package prom reads what workloads use from Prometheus, and from the metrics API when that is down.
package prom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"github.com/prometheus/sigv4"

	"github.com/tidetable/tidetable/internal/cluster/config"
)

// A Client queries one install's Prometheus. It is safe for concurrent use.
type Client struct {
	config        config.Config
	history, live *endpoint
	// Observe, if set before the first query, is told of each one.
	Observe func(Request)

	lock       sync.Mutex
	measured   sampling
	measuredAt time.Time
}

// A Request is a query that has ended.
type Request struct {
	Took    time.Duration
	Samples int
	Err     error
}

// New returns a client that logs in as the configuration says.
func New(c config.Config) (*Client, error) {
	login := c.Prometheus.HTTP
	login.HTTPHeaders = nil
	transport, err := promconfig.NewRoundTripperFromConfig(login, "tidetable")
	if err != nil {
		return nil, fmt.Errorf("prometheus.http: %w", err)
	}
	if c.Prometheus.SigV4 != nil {
		if transport, err = sigv4.NewSigV4RoundTripper(c.Prometheus.SigV4, transport); err != nil {
			return nil, fmt.Errorf("prometheus.sigv4: %w", err)
		}
	}
	return NewVia(c, transport)
}

// NewVia returns a client that sends its requests through a transport, such as the API server's.
// The configured headers are added before that, so that a signature covers them.
func NewVia(c config.Config, transport http.RoundTripper) (*Client, error) {
	if c.Prometheus.URL == "" {
		return nil, errors.New("no Prometheus is configured; give --prometheus-url, or the chart's prometheus.url")
	}
	if headers := c.Prometheus.HTTP.HTTPHeaders; headers != nil {
		transport = promconfig.NewHeadersRoundTripper(headers, transport)
	}
	slots := make(chan struct{}, c.Prometheus.MaxConcurrentQueries)
	history, err := newEndpoint(c.Prometheus.URL, c.Prometheus, transport, slots)
	if err != nil {
		return nil, err
	}
	live, err := newEndpoint(cmp.Or(c.Prometheus.LiveURL, c.Prometheus.URL), c.Prometheus, transport, slots)
	if err != nil {
		return nil, err
	}
	// The matchers are often external labels, which a cluster's own Prometheus has on none of its series.
	history.matchers, live.matchers = clusterMatchers(c.Prometheus.Matchers, false), clusterMatchers(c.Prometheus.Matchers, c.Prometheus.LiveURL != "")
	return &Client{config: c, history: history, live: live}, nil
}

func newEndpoint(address string, c config.Prometheus, transport http.RoundTripper, slots chan struct{}) (*endpoint, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		// The text is not repeated, as it may hold a password.
		return nil, errors.New("the Prometheus URL is malformed; write such as http://prometheus.monitoring.svc:9090")
	}
	client, err := api.NewClient(api.Config{Address: address, Client: retrying(&http.Client{Transport: transport, CheckRedirect: sameHost, Timeout: c.Timeout})})
	if err != nil {
		return nil, err
	}
	return &endpoint{Client: client, name: parsed.Scheme + "://" + parsed.Host + parsed.Path, config: c, slots: slots}, nil
}

// sameHost keeps credentials from following a redirect elsewhere, such as to a login page.
func sameHost(request *http.Request, via []*http.Request) error {
	if request.URL.Host != via[0].URL.Host || len(via) > 5 {
		return fmt.Errorf("it redirects to %s; check prometheus.url and the credentials", request.URL.Host)
	}
	return nil
}

// instant evaluates a query now. Prometheus's clock is used, since ours may be ahead of its samples.
func (c *Client) instant(ctx context.Context, from *endpoint, query string) (model.Value, error) {
	started := time.Now()
	value, warnings, _, err := promv1.NewAPI(from).Query(ctx, query, time.Time{})
	return value, c.finish(from, started, value, warnings, err)
}

func (c *Client) between(ctx context.Context, query string, span promv1.Range) (model.Matrix, error) {
	started := time.Now()
	value, warnings, _, err := promv1.NewAPI(c.history).QueryRange(ctx, query, span)
	matrix, _ := value.(model.Matrix)
	return matrix, c.finish(c.history, started, value, warnings, err)
}

func (c *Client) finish(from *endpoint, started time.Time, value model.Value, warnings promv1.Warnings, err error) error {
	// Some releases of Prometheus 2 put hints about a query's style among the warnings.
	warnings = slices.DeleteFunc(warnings, func(warning string) bool { return strings.HasPrefix(warning, "PromQL info:") })
	if err == nil && len(warnings) > 0 {
		err = fmt.Errorf("%w: %s", errPartial, warnings[0])
	}
	if err != nil {
		err = fmt.Errorf("query Prometheus at %s: %w", from.name, err)
	}
	if c.Observe != nil {
		c.Observe(Request{Took: time.Since(started), Samples: countSamples(value), Err: err})
	}
	return err
}

func countSamples(value model.Value) int {
	vector, _ := value.(model.Vector)
	matrix, _ := value.(model.Matrix)
	count := len(vector)
	for _, series := range matrix {
		count += len(series.Values)
	}
	return count
}

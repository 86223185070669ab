// Package config reads the administrator's configuration, which the chart renders into a ConfigMap.
package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"github.com/prometheus/sigv4"
	"go.yaml.in/yaml/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// Key is the ConfigMap key that holds the file, and Selector finds that ConfigMap.
const (
	Key      = "config.yaml"
	Selector = "app.kubernetes.io/name=tidetable,app.kubernetes.io/component=config"
)

// Config is one install's configuration.
type Config struct {
	Prometheus Prometheus `yaml:"prometheus"`
	// Queries holds PromQL templates by the name that targets use.
	Queries  map[string]string `yaml:"queries"`
	Defaults map[string]string `yaml:"defaults"`
	// Namespaces limits the install. Empty means all.
	Namespaces []string `yaml:"namespaces"`
	// Scalable names further resources to serve, as PLURAL.GROUP.
	Scalable []string `yaml:"scalable"`
	// WarmUp is how long a new container's CPU may be start-up work rather than load.
	WarmUp          time.Duration `yaml:"warmUp"`
	PlannerSchedule string        `yaml:"plannerSchedule"`
	// Resize lets workloads ask for requests: auto.
	Resize bool `yaml:"resize"`

	// PrometheusServices are the Services that the URLs name, once someone has read them.
	PrometheusServices []settings.Service `yaml:"-"`

	plannerPeriod time.Duration
}

// Prometheus says where usage is read, and how.
type Prometheus struct {
	URL string `yaml:"url"`
	// LiveURL serves live usage, where that is not URL.
	LiveURL string `yaml:"liveURL"`
	// Matchers pick this cluster out of a shared store.
	Matchers map[string]string `yaml:"matchers"`
	Params   map[string]string `yaml:"params"`
	// ScrapeInterval is cAdvisor's. Zero means that it is measured.
	ScrapeInterval       time.Duration               `yaml:"scrapeInterval"`
	Timeout              time.Duration               `yaml:"timeout"`
	MaxConcurrentQueries int                         `yaml:"maxConcurrentQueries"`
	HTTP                 promconfig.HTTPClientConfig `yaml:"http"`
	SigV4                *sigv4.SigV4Config          `yaml:"sigv4"`
}

// Default returns the configuration that an empty file gives.
func Default() Config {
	return Config{
		Prometheus: Prometheus{Timeout: time.Minute, MaxConcurrentQueries: 4, HTTP: promconfig.DefaultHTTPClientConfig},
		WarmUp:     time.Minute,
	}
}

// Load reads a file. An empty path gives the defaults.
func Load(path string) (Config, error) {
	if path == "" {
		return Default(), nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("read the configuration: %w", err)
	}
	config, err := Parse(data)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// LoadScope reads a file's namespaces and kinds alone, so that a bad value elsewhere cannot block the upgrade that mends it.
func LoadScope(path string) (Config, error) {
	var file struct{ Namespaces, Scalable []string }
	data, err := os.ReadFile(path)
	if err = cmp.Or(err, yaml.Unmarshal(data, &file)); err != nil {
		return Config{}, fmt.Errorf("read the configuration in force: %w", err)
	}
	return Config{Namespaces: file.Namespaces, Scalable: file.Scalable}, nil
}

// Parse reads a file's text, and refuses unknown fields.
func Parse(data []byte) (Config, error) {
	c := Default()
	if err := yaml.UnmarshalStrict(data, &c); err != nil {
		return Config{}, err
	}
	if c.PlannerSchedule != "" {
		runs, err := calendar.ParseCron(c.PlannerSchedule, time.UTC)
		if err != nil {
			return Config{}, fmt.Errorf("plannerSchedule: %w", err)
		}
		c.plannerPeriod = runs.Shortest()
	}
	return c, c.check()
}

// ParsePublic is Parse for a file that was found in the cluster, on a person's own machine. It drops
// the login, whose files are not there. Anyone can label a ConfigMap, and must not get a local file sent to them.
func ParsePublic(data []byte) (Config, error) {
	c, err := Parse(data)
	headers := c.Prometheus.HTTP.HTTPHeaders
	c.Prometheus.HTTP, c.Prometheus.SigV4 = promconfig.DefaultHTTPClientConfig, nil
	if headers != nil {
		c.Prometheus.HTTP.HTTPHeaders = &promconfig.Headers{Headers: map[string]promconfig.Header{}}
		for name, header := range headers.Headers {
			c.Prometheus.HTTP.HTTPHeaders.Headers[name] = promconfig.Header{Values: header.Values}
		}
	}
	return c, err
}

// Serves reports whether the install covers a namespace, or for "" any.
func (c Config) Serves(namespace string) bool {
	return namespace == "" || len(c.Namespaces) == 0 || slices.Contains(c.Namespaces, namespace)
}

// Install returns what settings are read against.
func (c Config) Install() settings.Install {
	names := slices.Sorted(maps.Keys(c.Queries))
	gauges := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return takesARate.MatchString(c.Queries[name]) })
	return settings.Install{Defaults: c.Defaults, Queries: names, Gauges: gauges, PlannerPeriod: c.plannerPeriod, Prometheus: c.PrometheusServices}
}

// takesARate also matches the usual names of recording rules, such as job:requests:rate5m.
var takesARate = regexp.MustCompile(`\b(i?rate|increase|i?delta|deriv)|_rate`)

// FindPrometheus fills in PrometheusServices, for an install in a namespace.
func (c *Config) FindPrometheus(ctx context.Context, reader client.Reader, namespace string) (err error) {
	c.PrometheusServices, err = workload.ReadSelectors(ctx, reader, workload.ServicesAt(namespace, c.Prometheus.URL, c.Prometheus.LiveURL))
	return err
}

var queryName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)

func (c Config) check() error {
	for name := range c.Queries {
		if settings.IsBuiltIn(name) || !queryName.MatchString(name) {
			return fmt.Errorf("queries: %q cannot name a query; use lower-case letters, digits and hyphens, and no built-in measure", name)
		}
	}
	for name := range c.Prometheus.Matchers {
		if !model.LegacyValidation.IsValidLabelName(name) {
			return fmt.Errorf("prometheus.matchers: %q is not a label name; write such as {cluster: prod}", name)
		}
	}
	if p := c.Prometheus; p.Timeout < time.Second || p.MaxConcurrentQueries < 1 || p.ScrapeInterval != 0 && p.ScrapeInterval < time.Second {
		return fmt.Errorf("prometheus: timeout and scrapeInterval must be at least 1s, and maxConcurrentQueries at least 1")
	}
	if c.WarmUp < 0 || c.WarmUp > time.Hour {
		return fmt.Errorf("warmUp: %s is out of range; write a duration from 0s to 1h", c.WarmUp)
	}
	if err := c.Install().Check(); err != nil {
		return fmt.Errorf("defaults: %w", err)
	}
	return nil
}

// Watched returns the namespaces to list, where "" stands for all.
func (c Config) Watched() []string {
	if len(c.Namespaces) == 0 {
		return []string{""}
	}
	return c.Namespaces
}

package workload

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// ServicesAt returns the Services that some URLs name, as seen from a pod in a namespace. They have no selectors yet.
func ServicesAt(namespace string, addresses ...string) (services []settings.Service) {
	for _, address := range addresses {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" || net.ParseIP(parsed.Hostname()) != nil {
			continue
		}
		parts := strings.Split(strings.ToLower(parsed.Hostname()), ".")
		// A pod's own name may come before that of a headless Service.
		switch svc := slices.Index(parts, "svc"); {
		case svc >= 2:
			services = append(services, settings.Service{Name: parts[svc-2], Namespace: parts[svc-1]})
		case len(parts) == 2:
			services = append(services, settings.Service{Name: parts[0], Namespace: parts[1]})
		case len(parts) == 1 && namespace != "":
			services = append(services, settings.Service{Name: parts[0], Namespace: namespace})
		}
	}
	return services
}

// ReadSelectors returns the Services with their selectors. One that cannot be read stays as it was.
func ReadSelectors(ctx context.Context, c client.Reader, services []settings.Service) (read []settings.Service, failure error) {
	read = slices.Clone(services)
	for i, known := range read {
		var service corev1.Service
		if err := c.Get(ctx, client.ObjectKey{Namespace: known.Namespace, Name: known.Name}, &service); err == nil {
			read[i].Selector = service.Spec.Selector
		} else if !Unserved(err) {
			failure = fmt.Errorf("read Service %s/%s: %w", known.Namespace, known.Name, err)
		}
	}
	return read, failure
}

// isBehind goes by the name where there is no selector.
func (w *Workload) isBehind(service settings.Service) bool {
	if len(service.Selector) == 0 {
		return w.Namespace == service.Namespace && w.Name == service.Name
	}
	return w.Namespace == service.Namespace && w.hasPodLabels(service.Selector)
}

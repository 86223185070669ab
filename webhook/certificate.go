package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A certificate is served straight from its Secret. A mounted copy would lag a minute behind the CA that the API
// server trusts, and every request in that minute would pass unstamped.
type certificate struct {
	dir     string
	current atomic.Pointer[tls.Certificate]
}

// manage has the certificate issued and renewed, its CA given to the API server, and each new one loaded.
func (c *certificate) manage(mgr manager.Manager, name types.NamespacedName) error {
	err := rotator.AddRotator(mgr, &rotator.CertRotator{
		SecretKey:  name,
		CertDir:    c.dir,
		CAName:     "tidetable",
		DNSName:    name.Name + "." + name.Namespace + ".svc",
		Webhooks:   []rotator.WebhookInfo{{Name: name.Name, Type: rotator.Mutating}},
		FieldOwner: "tidetable-webhook",
		IsReady:    make(chan struct{}),
	})
	if err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).Named("certificate").For(&corev1.Secret{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), c))
}

// Reconcile loads the Secret's certificate.
func (c *certificate) Reconcile(_ context.Context, secret *corev1.Secret) (reconcile.Result, error) {
	public := secret.Data[corev1.TLSCertKey]
	pair, err := tls.X509KeyPair(public, secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		// The rotator replaces an empty or broken Secret, and until then the last good certificate serves.
		return reconcile.Result{}, nil
	}
	c.current.Store(&pair)
	// The rotator gives up unless this file appears.
	return reconcile.Result{}, os.WriteFile(filepath.Join(c.dir, corev1.TLSCertKey), public, 0o600)
}

func (c *certificate) configure(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if current := c.current.Load(); current != nil {
			return current, nil
		}
		return nil, errors.New("no certificate has been issued yet")
	}
}

// onlyNamed narrows lists and watches to one name. The rotator asks for all Secrets and webhook configurations;
// narrowed, it needs no right to any but its own.
type onlyNamed struct {
	name string
	next http.RoundTripper
}

func (o onlyNamed) RoundTrip(request *http.Request) (*http.Response, error) {
	if resource := path.Base(request.URL.Path); resource == "secrets" || resource == "mutatingwebhookconfigurations" {
		request = request.Clone(request.Context())
		query := request.URL.Query()
		query.Set("fieldSelector", fields.OneTermEqualSelector("metadata.name", o.name).String())
		request.URL.RawQuery = query.Encode()
	}
	return o.next.RoundTrip(request)
}

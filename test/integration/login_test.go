package integration

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// readThrough reads a workload's history and its live usage with a configuration.
func readThrough(t *testing.T, web *testbed.App, text string) (history, live error) {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	client, err := prom.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	queries := []prom.Query{{Ref: workload.RefOf(web.Get()), Measure: workload.Measure{Target: "cpu"}}}
	past := client.History(t.Context(), queries, prom.Span{From: time.Now().Add(-2 * time.Hour), To: time.Now(), Step: time.Minute})[0]
	if past.Err == nil && len(past.History.Load(0)) < 50 {
		t.Errorf("read %d minutes of an hour", len(past.History.Load(0)))
	}
	return past.Err, client.Live(t.Context(), queries)[0].Err
}

func TestPrometheusBehindALogin(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: steadyCPU(1)})
	web.Backfill(testbed.History{Span: time.Hour, Every: 15 * time.Second})
	secret := bed.WriteFile("secret", "sesame\n")
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			http.Error(w, `{"error":"invalid_client","error_description":"not `+password+`"}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"access_token":"issued","token_type":"Bearer"}`)
	}))
	defer issuer.Close()
	authorization := func(prefix string) func(*http.Request) bool {
		return func(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("Authorization"), prefix) }
	}

	for name, c := range map[string]struct {
		login  string
		admits func(*http.Request) bool
	}{
		"bearer": {"http: {authorization: {credentials_file: " + secret + "}}", authorization("Bearer sesame")},
		"basic": {"http: {basic_auth: {username: ann, password_file: " + secret + "}}", func(r *http.Request) bool {
			user, password, _ := r.BasicAuth()
			return user == "ann" && password == "sesame"
		}},
		"OAuth2": {"http: {oauth2: {client_id: id, client_secret_file: " + secret + ", token_url: '" + issuer.URL + "'}}", authorization("Bearer issued")},
		"tenant": {"params: {dedup: 'true'}, http: {http_headers: {X-Scope-OrgID: {values: [shop]}}}", func(r *http.Request) bool {
			query := r.URL.Query()
			return r.Header.Get("X-Scope-OrgID") == "shop" && query.Get("dedup") == "true" &&
				query.Get("partial_response") == "false" && query.Get("deny_partial_response") == "1" && query.Get("nocache") == "1"
		}},
		// With keys given, the AWS library looks for none elsewhere.
		"SigV4": {"sigv4: {region: eu-west-1, access_key: AKID, secret_key: sesame}", func(r *http.Request) bool {
			return authorization("AWS4-HMAC-SHA256 Credential=AKID/")(r) && strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/aps/")
		}},
	} {
		gate := httptest.NewServer(http.StripPrefix("/prometheus", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !c.admits(r) {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			bed.Prometheus.ServeHTTP(w, r)
		})))
		if history, live := readThrough(t, web, fmt.Sprintf("prometheus: {url: '%s/prometheus', %s}", gate.URL, c.login)); history != nil || live != nil {
			t.Errorf("%s: %v; %v", name, history, live)
		}
		if err, _ := readThrough(t, web, fmt.Sprintf("prometheus: {url: '%s/prometheus'}", gate.URL)); err == nil || !strings.Contains(err.Error(), "credentials") {
			t.Errorf("%s, with no login: got %v", name, err)
		}
		gate.Close()
	}

	wrong := fmt.Sprintf("prometheus: {url: '%s', http: {oauth2: {client_id: id, client_secret_file: %s, token_url: '%s'}}}",
		bed.Prometheus.URL, bed.WriteFile("wrong", "barley"), issuer.URL)
	if err, _ := readThrough(t, web, wrong); err == nil || strings.Contains(err.Error(), "barley") || !strings.Contains(err.Error(), "OAuth2") {
		t.Errorf("want an error that names OAuth2 and not the secret, got %v", err)
	}
}

func TestPrometheusBehindMutualTLSAndAtTwoURLs(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: steadyCPU(1)})
	web.Backfill(testbed.History{Span: time.Hour, Every: 15 * time.Second})
	var lock sync.Mutex
	var paths []string
	archive := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		paths = append(paths, r.URL.Path)
		lock.Unlock()
		bed.Prometheus.ServeHTTP(w, r)
	}))
	archive.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	archive.StartTLS()
	defer archive.Close()
	key, err := x509.MarshalPKCS8PrivateKey(archive.TLS.Certificates[0].PrivateKey)
	bed.Must(err)
	certFile := bed.WriteFile("cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: archive.Certificate().Raw})))
	keyFile := bed.WriteFile("key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	with := func(tlsConfig string) string {
		return fmt.Sprintf("prometheus: {url: '%s', liveURL: '%s', http: {tls_config: {%s}}}", archive.URL, bed.Prometheus.URL, tlsConfig)
	}

	if history, live := readThrough(t, web, with(fmt.Sprintf("ca_file: %s, cert_file: %[1]s, key_file: %s", certFile, keyFile))); history != nil || live != nil {
		t.Errorf("with a client certificate: %v; %v", history, live)
	}
	lock.Lock()
	if got := slices.Compact(paths); !slices.Equal(got, []string{"/api/v1/query_range"}) {
		t.Errorf("the history URL was asked %v", got)
	}
	lock.Unlock()
	if history, live := readThrough(t, web, with("ca_file: "+certFile)); history == nil || live != nil {
		t.Errorf("with none, want only history to fail: %v; %v", history, live)
	}
}

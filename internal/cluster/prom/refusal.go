package prom

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
)

const (
	longestMessage = 400
	// shortestSecret spares words such as "true" and "Basic".
	shortestSecret = 6
)

var (
	errPartial = errors.New("the reply is partial")
	// VictoriaMetrics marks a partial reply with a field that the client library does not read.
	partialMark = regexp.MustCompile(`"isPartial"\s*:\s*true`)
)

// refusal explains a reply that cannot be used, in the server's own words too.
func refusal(response *http.Response, body []byte) error {
	status := response.StatusCode
	if status < http.StatusBadRequest {
		if partialMark.Match(body[:min(len(body), 256)]) || partialMark.Match(body[max(0, len(body)-256):]) {
			return errPartial
		}
		return nil
	}
	// Each server has a form of its own. One that is none of these is quoted whole.
	var reply struct{ Kind, Message, Error string }
	_ = json.Unmarshal(body, &reply)
	answer := strconv.Itoa(status)
	if message := withoutSecrets(cmp.Or(reply.Error, reply.Message, string(body)), response.Request); message != "" {
		answer += fmt.Sprintf(" (%.*s)", longestMessage, message)
	}
	switch {
	// From outside the cluster, the API server stands in between, and may be the one that refuses.
	case reply.Kind == "Status":
		return fmt.Errorf("the API server's proxy answered %s; check that the Service has that port and Ready pods, "+
			"and that you may create services/proxy, or give --prometheus-url with a port-forward", answer)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("it answered %s; check the credentials in prometheus.http", answer)
	case status == http.StatusNotFound:
		return fmt.Errorf("it answered %s; check the Service, the port and the path in prometheus.url (the path of Mimir is /prometheus)", answer)
	case busy(status):
		return fmt.Errorf("it kept answering %s; check its health and its limits", answer)
	}
	return &promv1.Error{Type: promv1.ErrClient, Msg: "it answered " + answer}
}

// withoutSecrets blanks whatever was sent to log in, since a server may echo it and the text ends up in Events.
func withoutSecrets(text string, sent *http.Request) string {
	_, password, _ := sent.BasicAuth()
	secrets := []string{password}
	for _, values := range sent.URL.Query() {
		secrets = append(secrets, values...)
	}
	for name, values := range sent.Header {
		if name != "Content-Type" && name != "User-Agent" {
			secrets = append(secrets, strings.Fields(strings.Join(values, " "))...)
		}
	}
	for _, secret := range secrets {
		if secret == password && secret != "" || len(secret) >= shortestSecret && secret != "Bearer" {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(text)
		}
	}
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }), " ")
}

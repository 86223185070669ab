package checks

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// maxReleaseBytes bounds what a release's Secret can unpack to.
const maxReleaseBytes = 64 << 20

// A Release is what a Helm release's manifest says of counts. Its values, which may be secret, are not kept.
type Release struct {
	Name string
	// setting holds kind/name of each object that has replicas.
	setting []string
}

// HelmRelease returns the release that an object belongs to, or an empty name.
func HelmRelease(object metav1.Object) (namespace, name string) {
	annotations := object.GetAnnotations()
	return annotations["meta.helm.sh/release-namespace"], annotations["meta.helm.sh/release-name"]
}

// ParseRelease reads the key "release" of the Secret in which Helm keeps one.
func ParseRelease(data []byte) (*Release, error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil {
		return nil, fmt.Errorf("unpack Helm's release: %w", err)
	}
	var stored struct{ Name, Manifest string }
	if err := json.NewDecoder(io.LimitReader(unpacked, maxReleaseBytes)).Decode(&stored); err != nil {
		return nil, fmt.Errorf("read Helm's release: %w", err)
	}
	release := &Release{Name: stored.Name}
	documents := yamlutil.NewYAMLReader(bufio.NewReader(strings.NewReader(stored.Manifest)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return release, nil
		} else if err != nil {
			return nil, fmt.Errorf("read Helm's manifest: %w", err)
		}
		// Another kind may give these names to other things, and is no concern here.
		var o manifestObject
		if bytes.Contains(document, []byte("replicas")) && yaml.Unmarshal(document, &o) == nil && o.setsCount() {
			release.setting = append(release.setting, o.Kind+"/"+o.Metadata.Name)
		}
	}
}

// Sets reports whether the manifest gives an object a count.
func (r *Release) Sets(kind, name string) bool { return slices.Contains(r.setting, kind+"/"+name) }

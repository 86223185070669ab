package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(testbed.Path("docs/*.md"))
	link, heading, unkept := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.+)$`), regexp.MustCompile(`[^\w -]`)
	for _, page := range append(pages, testbed.Path("README.md")) {
		text, _ := os.ReadFile(page)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target, err := text, error(nil)
			if match[1] != "" {
				target, err = os.ReadFile(filepath.Join(filepath.Dir(page), match[1]))
			}
			if err != nil || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(target), -1), func(h []string) bool {
				return strings.ReplaceAll(unkept.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			}) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), match[0])
			}
		}
	}
}

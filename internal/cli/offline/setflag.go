package offline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// setFlag gives a command the settings that annotations give a workload.
type setFlag struct{ pairs []string }

func (f *setFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.pairs, "set", nil, "a setting as `key=value`, with the key of its annotation; repeat it for more")
}

// only refuses a setting that would make no difference. A key that is unknown is left for its own error.
func (f *setFlag) only(what string, usable ...string) error {
	for _, pair := range f.pairs {
		if key, _, _ := strings.Cut(settings.KeyOfPair(pair), "."); settings.IsKey(key) && !slices.Contains(usable, key) {
			return fmt.Errorf("--set %s has no use for %s; remove it, or use one of %s", key, what, strings.Join(usable, ", "))
		}
	}
	return nil
}

// settings are for a file, whose columns stand for any named query. It gives the warnings that the same annotations would get.
func (f *setFlag) settings(env term.Env) (settings.Settings, error) {
	s, err := settings.Parse(nil, settings.Install{AnyQuery: true}).Override(f.pairs)
	for _, problem := range s.Problems {
		term.Warn(env, "--set "+problem.Key+": "+problem.Message)
	}
	return s, err
}

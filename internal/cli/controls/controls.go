// Package controls holds the commands with which a person overrules Tidetable.
package controls

import (
	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const whichWorkloads = "(NAME... | -l SELECTOR | --all | -A)"

// warnIfOutranked warns of what outranks a pin or a rollback.
func (e edit) warnIfOutranked(s *inspect.Subject) edit {
	switch {
	case s.Policy.Settings.Observe:
		e.warning = "this has no effect while its mode is observe; set " + settings.Prefix + "mode=active"
	case s.ScaleRules.NoWrite != "":
		e.warning = "this has no effect, as " + s.ScaleRules.NoWrite.Meaning()
	case s.Replicas == 0 && !s.Status.Sleep.Asleep:
		e.warning = "this has no effect while it is scaled to 0; scale it up with kubectl scale"
	case s.Policy.Paused && s.Status.Sleep.Asleep:
		e.warning = "while it is paused, this can only wake it; lift that with resume --only pause"
	case s.Policy.Paused:
		e.warning = "this has no effect while it is paused; lift that with resume --only pause"
	}
	return e
}

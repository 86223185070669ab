package components

import (
	"errors"

	"github.com/spf13/cobra"
)

// Placeholder returns the command placeholder.
func Placeholder() *cobra.Command {
	return &cobra.Command{
		Use:   "placeholder",
		Short: "Do nothing, in a pod that holds room on a node",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			<-cmd.Context().Done()
			// A Job starts no more pods once one has succeeded.
			return errors.New("stopped")
		},
	}
}

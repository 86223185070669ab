package components

import (
	"github.com/spf13/cobra"
)

// Placeholder returns the command placeholder.
func Placeholder() *cobra.Command {
	return &cobra.Command{
		Use:   "placeholder",
		Short: "Do nothing, in a pod that holds room on a node",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}
}

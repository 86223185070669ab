// Package money is how commands take prices, and put what is reserved and saved into words.
package money

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
)

// Register adds the flags for prices.
func Register(cmd *cobra.Command, prices *score.Prices) {
	cmd.Flags().Var((*price)(&prices.CoreHour), "core-hour-price", "the `price` of one requested core for an hour, in any currency")
	cmd.Flags().Var((*price)(&prices.GiBHour), "gib-hour-price", "the `price` of one requested GiB for an hour")
}

type price float64

func (p *price) Set(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0 && value <= 1e9) {
		return errors.New("write a number with a decimal point and no currency, such as 0.035")
	}
	*p = price(value)
	return nil
}

func (p *price) String() string { return strconv.FormatFloat(float64(*p), 'g', -1, 64) }
func (*price) Type() string     { return "price" }

var grouped = message.NewPrinter(language.English)

// Amount writes hours, cores or GiB, with decimals only where there are few.
func Amount(v float64) string {
	switch size := math.Abs(v); {
	case size < 0.005:
		return "0"
	case size < 1:
		return fmt.Sprintf("%.2f", v)
	case size < 100:
		return fmt.Sprintf("%.1f", v)
	}
	return grouped.Sprintf("%.0f", v)
}

// Cost writes money, in whatever currency the prices were. Adding 0 turns -0.00 into 0.00.
func Cost(v float64) string { return grouped.Sprintf("%.2f", math.Round(100*v)/100+0) }

// Served writes a service level, and 100% only where nothing went unserved.
func Served(share float64) string {
	if share >= 1 {
		return "100%"
	}
	return fmt.Sprintf("%.2f%%", min(100*share, 99.99))
}

// Saved writes a saving with its share, in money if there are prices and else in core-hours.
func Saved(c score.Comparison) string {
	amount := Amount(c.Saving.CoreHours)
	if c.SavedCost != nil {
		amount = Cost(*c.SavedCost)
	}
	return fmt.Sprintf("%s (%d%%)", amount, int(math.Round(100*c.SavingShare)))
}

// Sentence says what Tidetable reserved and served, and what its rival did. With would set, Tidetable did not run.
func Sentence(c score.Comparison, would bool, rival string) string {
	verb, outcome, share := "reserved", "less", c.SavingShare
	if would {
		verb = "would have reserved"
	}
	if share < 0 {
		outcome, share = "more", -share
	}
	side := func(s score.Side) string {
		text := fmt.Sprintf("%s core-hours and %s GiB-hours", Amount(s.CoreHours), Amount(s.GiBHours))
		if s.Cost != nil {
			text += fmt.Sprintf(", which cost %s", Cost(*s.Cost))
		}
		return text
	}
	return fmt.Sprintf("Tidetable %s %s. That is %.0f%% %s than %s (%s). Demand left unserved: %s against %s.", verb, side(c.Tidetable), 100*share, outcome,
		rival, side(c.Rival), backtest.Percent(1-c.Tidetable.Served), backtest.Percent(1-c.Rival.Served))
}

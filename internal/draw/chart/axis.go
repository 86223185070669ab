package chart

import (
	"math"
	"strconv"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// newPlot returns a plot with quiet axes and a grid.
func newPlot(xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	small := style(9.5, Grey)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Padding, axis.Color, axis.Tick.Color, axis.Tick.Length = 0, PaleGrey, PaleGrey, 3
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = small.Font, Grey, 4
		axis.Tick.Label.Font, axis.Tick.Label.Color = small.Font, Grey
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = gridColor, gridColor
	grid.Vertical.Width, grid.Horizontal.Width = 0.6, 0.6
	p.Add(grid)
	return p
}

// roundTicks marks about five multiples of 1, 2 or 5 times a power of ten.
func roundTicks(suffix string) plot.TickerFunc {
	return func(low, high float64) (ticks []plot.Tick) {
		rough := (high - low) / 6
		step := math.Pow(10, math.Floor(math.Log10(rough)))
		for _, factor := range []float64{1, 2, 5, 10} {
			if factor*step >= rough {
				step *= factor
				break
			}
		}
		decimals := max(0, -int(math.Floor(math.Log10(step))))
		for n := range 8 {
			if value := (math.Ceil(low/step) + float64(n)) * step; value <= high {
				ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', decimals, 64) + suffix})
			}
		}
		return ticks
	}
}

// clockTicks marks round times of a zone's wall clock, on an axis in Unix seconds.
func clockTicks(zone *time.Location) plot.TickerFunc {
	const minute, hour, day, most = 60, 3600, 86400, 8
	return func(low, high float64) (ticks []plot.Tick) {
		step := int(math.Ceil((high-low)/most/day)) * day
		for _, shorter := range []int{12 * hour, 6 * hour, 3 * hour, hour, 30 * minute, 15 * minute, 10 * minute, 5 * minute, minute} {
			if (high-low)/float64(shorter) <= most {
				step = shorter
			}
		}
		year, month, date := time.Unix(int64(low), 0).In(zone).Date()
		for seconds := 0; ; seconds += step {
			at := time.Date(year, month, date, 0, 0, seconds, 0, zone)
			layout, value := "15:04", float64(at.Unix())
			if seconds%day == 0 && high-low > day {
				layout = "Mon 2 Jan"
			}
			if value > high {
				return ticks
			}
			if value >= low {
				ticks = append(ticks, plot.Tick{Value: value, Label: at.Format(layout)})
			}
		}
	}
}

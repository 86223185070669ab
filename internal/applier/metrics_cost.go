package applier

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/score"
)

var (
	nextHourCoresGauge = gauge("next_hour_requested_cores", "The most CPU that is planned to be requested within an hour.")
	nextHourBytesGauge = gauge("next_hour_requested_bytes", "The most memory that is planned to be requested within an hour.")

	weekMeasuredGauge = gauge("week_measured_seconds", "The time of the last 7 dates for which the ledger has usage data.")
	weekCoresGauge    = gauge("week_reserved_core_seconds", "The CPU that was requested.", "policy")
	weekBytesGauge    = gauge("week_reserved_byte_seconds", "The memory that was requested.", "policy")
	weekServedGauge   = gauge("week_served_ratio", "The share of demand that fitted in the pods' requests.", "policy")
	weekShortGauge    = gauge("week_short_seconds", "The time for which Tidetable's pods were short of demand.")
	weekUsedGauge     = gauge("week_used_core_seconds", "The CPU that was used.")
	weekErrorGauge    = gauge("week_forecast_error_ratio", "The published forecasts' weighted absolute error.")
	weekCoverageGauge = gauge("week_forecast_coverage_ratio", "The share of slot peaks that the published upper bounds held.")
)

// collectCosts exports what `outlook` and `report` print.
func collectCosts(s *gauges, set setter) {
	set(nextHourCoresGauge, float64(s.nextHour)*s.pod.Cores)
	set(nextHourBytesGauge, float64(s.nextHour)*s.pod.GiB*score.GiB)
	week, hour := s.week, time.Hour.Seconds()
	if week == nil || week.Hours == 0 {
		return
	}
	set(weekMeasuredGauge, week.Hours*hour)
	set(weekShortGauge, week.Ours.MinutesShort*time.Minute.Seconds())
	for policy, service := range map[string]score.Service{"tidetable": week.Ours, "replaced": week.Replaced} {
		set(weekCoresGauge, service.CoreHours*hour, policy)
		set(weekBytesGauge, service.GiBHours*score.GiB*hour, policy)
		set(weekServedGauge, service.Served(), policy)
	}
	if week.UsedCoreHours > 0 {
		set(weekUsedGauge, week.UsedCoreHours*hour)
	}
	if week.Forecast.Hours > 0 {
		set(weekErrorGauge, week.Forecast.WAPE())
		set(weekCoverageGauge, week.Forecast.Coverage())
	}
}

package logs

import "log/slog"

// Metric is a figure that the dashboard and alarms of template.yaml read.
// None has a dimension, since CloudWatch bills each combination.
type Metric struct {
	Name string
	Unit string
}

// The metrics.
var (
	// Errors counts every line at the error level.
	Errors           = Metric{"Errors", "Count"}
	Ticks            = Metric{"Ticks", "Count"}
	CommandsAccepted = Metric{"CommandsAccepted", "Count"}
	CommandsFailed   = Metric{"CommandsFailed", "Count"}
	CommandsUnknown  = Metric{"CommandsUnknown", "Count"}
	// DispatchTime runs from queued until T3 has the command.
	DispatchTime = Metric{"DispatchTime", "Milliseconds"}
)

// Metrics lists them all.
func Metrics() []Metric {
	return []Metric{Errors, Ticks, CommandsAccepted, CommandsFailed, CommandsUnknown, DispatchTime}
}

// Of is the field that reports a value.
func (m Metric) Of(value int64) slog.Attr { return slog.Any(m.Name, sample{m, value}) }

type sample struct {
	Metric
	value int64
}

func (s sample) LogValue() slog.Value { return slog.Int64Value(s.value) }

func embedMetrics(record *slog.Record, namespace string) {
	if record.Level >= slog.LevelError {
		record.AddAttrs(Errors.Of(1))
	}
	var metrics []Metric
	for attr := range record.Attrs {
		if found, ok := attr.Value.Any().(sample); ok {
			metrics = append(metrics, found.Metric)
		}
	}
	if len(metrics) > 0 {
		directive := map[string]any{"Namespace": namespace, "Dimensions": [][]string{{}}, "Metrics": metrics}
		record.Add("_aws", map[string]any{"Timestamp": record.Time.UnixMilli(), "CloudWatchMetrics": []any{directive}})
	}
}

package partition

import "go.uber.org/zap"

const (
	// replayAndPromote is the remedy wherever documents may be wrong, and not only missing.
	replayAndPromote = "`indexer replay --prefix v2-` and then `indexer promote --prefix v2-`"
	// shipAgain is the only remedy for lines that neither Kafka nor the engine has.
	shipAgain = "Files that lack bytes are named as they go on; `edge-agent rewind` ships them again"
)

// reporter tells the operator what has gone wrong in a partition, in the log and in a metric.
type reporter struct {
	log     *zap.Logger
	metrics *Metrics
}

func (r reporter) reportLostRecords(cause string, fields ...zap.Field) {
	r.metrics.logCuts.Inc()
	r.log.Error(cause+". Records that had not been indexed are lost. "+shipAgain, fields...)
}

func (r reporter) reportLostProgress() {
	r.metrics.lostProgress.Inc()
	r.log.Error("the state store has lost its record of this partition: it was deleted, or this is another engine. Keep it out of clean-up jobs. " +
		"Events that were open may be split, and lost documents stay lost, until you run " + replayAndPromote)
}

// reportStranded takes a stream that has long been silent, and warns if its last line still waits for a newline.
func (r reporter) reportStranded(s *stream) {
	if s.State == nil || s.Binding == nil || !s.State.Stranded(s.Binding.Format) {
		return
	}
	r.metrics.unterminated.Inc()
	r.log.Warn("a file has long ended in a line with no newline, which cannot join its event, or be redacted, without one. "+
		"If its writer has died, end the line with `echo >> FILE`", zap.Stringer("file", s.Binding))
}

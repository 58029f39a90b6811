package step

var (
	springBootLog = &Regex{Patterns: []string{springBoot}, start: `^(?:\x1b\[[\d;]*m)*\d{4}-\d\d-\d\d[T ]\d\d:`}
	klogLog       = &Regex{Patterns: []string{klog}, TimeFormat: []string{"MMdd HH:mm:ss.SSSSSS", "yyyyMMdd HH:mm:ss.SSSSSS"}, start: `^[IWEF]\d{4}(?:\d{4})? \d\d:`}
)

const (
	// springBoot has Sleuth's brackets after the level, or Boot 3's application, group and correlation id around the thread.
	springBoot = `^(?P<@timestamp>\d{4}-\d\d-\d\d[T ]\S+) +(?P<log.level>\w+) ` +
		`(?:\[(?P<service.name>[^,\]]*),(?P<trace.id>\w*),(?P<span.id>\w*)[^\]]*\] )?(?P<process.pid:long>\d+) --- ` +
		`(?:\[(?P<service.name>[^\]]+)\] (?:\[[^\]]+\] )??)??\[ *(?P<process.thread.name>[^\]]*(?:\][^\s\]]*)*?)\] ` +
		`(?:\[(?:(?P<trace.id>[\da-fA-F]{8,})-(?P<span.id>[\da-fA-F]{8,})| {16,})\] )?(?P<log.logger>\S+) +:(?: |$)(?P<message>(?s:.*))`

	// klog is also the header of glog, whose C++ version writes the year.
	klog = `^(?P<log.level:initial>[IWEF])(?P<@timestamp>\d{4}(?:\d{4})? \d\d:\d\d:\d\d\.\d{6}) +(?P<process.thread.id:long>\d+) ` +
		`(?P<log.origin.file.name>[^\s\]]+):(?P<log.origin.file.line:long>\d+)\](?: |(?m:$))(?P<message>(?s:.*))`
)

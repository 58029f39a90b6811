package step

var postgresqlLog = &Regex{
	Patterns: []string{
		postgresqlPrefix + `(?P<log.level>DEBUG|INFO|NOTICE|WARNING|ERROR|LOG|FATAL|PANIC):  (?P<message>` + postgresqlMessage + `)`,
		// This is a level in another language, or a later line without its first.
		postgresqlPrefix + `(?P<message>\p{Lu}+:  (?s:.*))`,
	},
	start:  `^` + postgresqlTime,
	except: laterLines{line: `^` + postgresqlAnyPrefix + `(?:DETAIL|HINT|QUERY|CONTEXT|LOCATION|BACKTRACE|STATEMENT):  `},
}

const (
	postgresqlTime = `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)? [\w+-]+`
	// postgresqlAnyPrefix is any log_line_prefix. It cannot pass a colon and two spaces, so it never reaches into a message.
	postgresqlAnyPrefix = `(?:\S*[^\s:] +|\S*: )*?\S*?`
	postgresqlUser      = `(?:\[unknown\]|(?P<user.name>[^\s,:]*))`
	postgresqlDatabase  = `(?:\[unknown\]|(?P<postgresql.database>[^\s,:@]*))`
	postgresqlProcess   = `\[(?P<process.pid:long>\d+)(?:-\d+)?\]`
	// postgresqlPrefix finds fields in the default prefix, Debian's, the one that pgBadger asks for, and Amazon RDS's.
	postgresqlPrefix = `^(?P<@timestamp>` + postgresqlTime + `)(?: ` + postgresqlProcess + `:? (?:\[\d+-\d+\] )?` +
		`(?:user=` + postgresqlUser + `,db=` + postgresqlDatabase + `|` + postgresqlUser + `@` + postgresqlDatabase + ` )?` +
		`|:(?:(?P<source.address:address>[^\s(]+)\((?P<source.port:long>\d+)\))?:` + postgresqlUser + `@` + postgresqlDatabase + `:` + postgresqlProcess + `:| )` +
		postgresqlAnyPrefix

	// postgresqlText goes on over the lines that begin with a tab, which the server puts after each line break.
	postgresqlText    = `.*(?:\n\t.*)*`
	postgresqlMessage = `(?:(?P<error.code>\d[\dA-Z]{4}|[FHPX][\dA-Z]\d[\dA-Z]\d): )?(?:duration: (?P<event.duration:milliseconds>[\d.]+) ms *)?` +
		`(?:(?:statement|(?:execute|parse|bind) [^:\n]+): (?P<postgresql.statement:text>` + postgresqlText + `)|` + postgresqlText + `)` +
		`(?:\n` + postgresqlAnyPrefix + `(?:DETAIL:  (?P<postgresql.detail:text>` + postgresqlText + `)|HINT:  (?P<postgresql.hint:text>` + postgresqlText + `)|` +
		`CONTEXT:  (?P<postgresql.context:text>` + postgresqlText + `)|STATEMENT:  (?P<postgresql.statement:text>` + postgresqlText + `)|` +
		`(?:QUERY|LOCATION|BACKTRACE):  ` + postgresqlText + `))*(?s:.*)`
)

var mysqlSlowLog = &Regex{
	Patterns: []string{
		`^# Time: (?P<@timestamp>\d{4}-\S+)\n` + mysqlSlowHeader + `\d+` + mysqlSlowStatement,
		// MariaDB and MySQL before 5.7 write the time with no zone, and only when it has changed.
		`^(?:# Time: .*\n)?` + mysqlSlowHeader + `(?P<@timestamp>[\d.]+)` + mysqlSlowStatement,
		`^` + mysqlSlowBanner,
	},
	start:  `^# (?:Time|User@Host): |^` + mysqlSlowBanner,
	except: laterLines{line: `^# User@Host: `, after: `^# Time: `},
}

const (
	// mysqlSlowBanner is written whenever the server opens the file.
	mysqlSlowBanner = `\S.*, Version: (?P<service.version>\S+) .* started with:`
	mysqlSlowHeader = `# User@Host: [^\[\n]*\[(?P<user.name>[^\]]*)\] @ (?P<source.domain>[^\s\[]*) \[(?P<source.ip:ip>[^\]]*)\](?: +Id: +(?P<mysql.thread_id:long>\d+))?.*\n` +
		`(?:# (?:Thread_id: (?P<mysql.thread_id:long>\d+) +)?Schema: (?P<mysql.database>\S*).*\n)?` +
		`# Query_time: (?P<event.duration:seconds>[\d.]+) +Lock_time: (?P<mysql.lock_time:seconds>[\d.]+) +` +
		`Rows_sent: (?P<mysql.rows_sent:long>\d+) +Rows_examined: (?P<mysql.rows_examined:long>\d+)(?:\s+(?:# )?Rows_affected: (?P<mysql.rows_affected:long>\d+))?.*\n` +
		`(?:#.*\n)*(?:use \x60?(?P<mysql.database>[^\x60;\n]+)\x60?;\n)?SET (?:\w+=\d+,)*?timestamp=`
	mysqlSlowStatement = `;(?:\n(?P<mysql.statement:text>(?s:.*)))?`
)

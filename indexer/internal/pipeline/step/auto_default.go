package step

import "slices"

// LeaveTextWhole says that none of the steps takes an event's text apart, decides its time, or drops it.
func LeaveTextWhole(configs []Config) bool {
	return !anyStep(configs, func(c *Config) bool {
		switch kind, _, _ := c.only(); kind { // Compile reports the error.
		case "auto", "layout", "regex", "grok", "json", "logfmt", "kv", "syslog", "csv", "timestamp", "drop":
			return true
		case "preset":
			return c.Preset != "level" && c.Preset != "user_agent"
		}
		return false
	})
}

func anyStep(configs []Config, holds func(*Config) bool) bool {
	return slices.ContainsFunc(configs, func(c Config) bool {
		return holds(&c) || anyStep(c.Steps, holds) || anyStep(c.Else, holds)
	})
}

// CompileAfterAuto is Compile with an auto step before the others, which keep their numbers.
func CompileAfterAuto(configs []Config, fields *Fields, env Env) (*Steps, error) {
	first, err := Compile([]Config{{Auto: new(Auto)}}, fields, env)
	if err != nil {
		return nil, err
	}
	known := len(fields.known)
	steps, err := Compile(configs, fields, env)
	if err != nil {
		return nil, err
	}
	steps.list = slices.Concat(first.list, steps.list)
	steps.timed += len(first.list)
	steps.bounds = first.bounds
	// These steps were written to clean the message. A pattern such as password=\S+ finds nothing in a field that holds only the value.
	redactsByPattern := anyStep(configs, func(c *Config) bool { return c.Redact != nil && len(c.Redact.Pattern) > 0 })
	fields.autos[0].onlyTimeAndLevel = redactsByPattern || slices.Contains(fields.known[known:], "message")
	return steps, nil
}

package elastic

import "github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"

type object = map[string]any

// rangesPerQuery keeps a query under the engine's limit of 1,024 clauses.
const rangesPerQuery = 300

// conditions gives a clause for each condition of the query but its Ranges, which may need several searches.
func conditions(q output.Query) (clauses []object) {
	if q.Interleaved {
		clauses = append(clauses, anyOf(exists("log.events"), exists("log.iostream")))
	}
	if q.Since > 0 {
		clauses = append(clauses, object{"range": object{"_seq_no": object{"gte": q.Since}}})
	}
	if q.IDs != nil {
		clauses = append(clauses, object{"ids": object{"values": q.IDs}})
	}
	if q.ReadDuring != nil {
		clauses = append(clauses, readDuring(*q.ReadDuring))
	}
	if len(q.Except) > 0 {
		clauses = append(clauses, not(within(q.Except[:min(len(q.Except), rangesPerQuery)])))
	}
	return clauses
}

// readDuring goes by event.created. A document without it has its read time in @timestamp.
func readDuring(p output.Period) object {
	const created, timestamp = "event.created", "@timestamp"
	during := func(field string) object {
		return object{"range": object{field: object{"gte": p.From.UnixMilli(), "lt": p.To.UnixMilli(), "format": "epoch_millis"}}}
	}
	return anyOf(during(created), filters(not(exists(created)), anyOf(during(timestamp), not(exists(timestamp)))))
}

func within(ranges []output.Range) object {
	clauses := make([]object, len(ranges))
	for i, r := range ranges {
		clauses[i] = filters(object{"term": object{"log.file.id": r.Stream.String()}}, object{"range": object{"log.offset": object{"gte": r.From, "lt": r.To}}})
	}
	return anyOf(clauses...)
}

func exists(field string) object { return object{"exists": object{"field": field}} }

func not(clause object) object { return object{"bool": object{"must_not": []object{clause}}} }

func anyOf(clauses ...object) object {
	return object{"bool": object{"should": clauses, "minimum_should_match": 1}}
}

func filters(clauses ...object) object { return object{"bool": object{"filter": clauses}} }

func below(field string, limit any) object {
	return object{"range": object{field: object{"lt": limit}}}
}

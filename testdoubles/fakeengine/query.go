package fakeengine

import (
	"fmt"
	"slices"
	"strings"
)

// matches knows the queries that the indexer makes.
func (h *hit) matches(query object) (bool, *Failure) {
	for kind, clause := range query {
		switch kind {
		case "match_all":
			return true, nil
		case "bool":
			return h.matchesBool(clause)
		case "exists":
			return at[any](h.fields, at[string](clause, "field")) != nil, nil
		case "ids":
			return slices.Contains(at[[]any](clause, "values"), any(h.ID)), nil
		}
		for field, operand := range clause.(object) {
			switch value := at[any](h.fields, field); kind {
			case "term":
				return value != nil && fmt.Sprint(value) == fmt.Sprint(operand), nil
			case "prefix":
				return value != nil && strings.HasPrefix(fmt.Sprint(value), fmt.Sprint(operand)), nil
			case "range":
				from, to := at[any](operand, "gte"), at[any](operand, "lt")
				if from != nil || to != nil {
					return value != nil && (from == nil || number(value) >= number(from)) && (to == nil || number(value) < number(to)), nil
				}
			}
		}
		return false, failf(400, "parsing_exception", "the query [%s] is not known here", kind)
	}
	return true, nil
}

func (h *hit) matchesBool(clause any) (matched bool, failure *Failure) {
	anyIs := func(occurrence string, want bool) bool {
		return slices.ContainsFunc(at[[]any](clause, occurrence), func(query any) bool {
			is, f := h.matches(query.(object))
			if f != nil {
				failure = f
			}
			return is == want
		})
	}
	matched = !anyIs("filter", false) && !anyIs("must_not", true) && (at[any](clause, "should") == nil || anyIs("should", true))
	return matched, failure
}

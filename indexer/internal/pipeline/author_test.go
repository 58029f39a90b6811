package pipeline

import "testing"

func TestAStreamHasItsOwnPipelinesTypesWhenAnEarlierOneIsForAnotherTopic(t *testing.T) {
	rules := load(t, `[{match: {topic: other}, index: other, steps: [{grok: '%{NUMBER:theirs:int}'}]}, {index: ours, steps: [{grok: '%{NUMBER:ours:int}'}]}]`, Options{})
	s := bind(t, rules.OnTopic("logs"), "app").bound
	if types := s.Schema.Typing.Of("ours", &s.Author); types["ours"] == "" || types["theirs"] != "" {
		t.Errorf("the index gets the types %v", types)
	}
}

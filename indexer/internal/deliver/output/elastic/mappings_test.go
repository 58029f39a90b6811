package elastic

import "testing"

const undeclared = `{"source":{"ip":"192.0.2.7"},"peer":{"ip":"none"},"dur":0,"stack_trace":"a.B: x","user_name":"kim"}`

func TestAnAddressThatNoStepDeclaresIsAnIP(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", undeclared))
	r.expectShown("app-1", map[string]string{
		"mappings.properties.source.properties.ip.type": `"ip"`, "mappings.properties.peer.properties.ip.type": `"keyword"`,
	})
}

func TestAnEarlierReleasesIndexTypesItsFurtherFieldsAsANewOneDoes(t *testing.T) {
	r := newRig(t)
	r.call("PUT", "/app-1", `{"mappings":{"dynamic_templates":[
		{"users":{"match_mapping_type":"string","match_pattern":"regex","match":"user_.*","mapping":{"type":"text"}}},
		{"strings":{"match_mapping_type":"string","mapping":{"type":"keyword"}}}]}}`)
	r.call("PUT", "/app-2", `{}`)
	r.expectAll(append(r.write("app-1", undeclared), r.write("app-2", undeclared)...))
	r.expectShown("app-1", map[string]string{
		"mappings.properties.source.properties.ip.type": `"ip"`, "mappings.properties.dur.type": `"double"`,
		"mappings.properties.stack_trace.analyzer": `"simple"`, "mappings.properties.user_name.type": `"text"`,
	})
	r.expectShown("app-2", map[string]string{"mappings.dynamic_templates": "null"})
}

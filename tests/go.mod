// This module builds only through ../go.work, which gives it the product and
// the product's dependencies. List here what only the tests need.
module github.com/tailrace-logs/tailrace/tests

go 1.27.0

require (
	github.com/aws/aws-sdk-go-v2 v1.52.2
	github.com/hanwen/go-fuse/v2 v2.12.1
	github.com/santhosh-tekuri/jsonschema/v6 v6.0.3
)

require (
	github.com/aws/smithy-go v1.35.1 // indirect
	golang.org/x/text v0.14.0 // indirect
)

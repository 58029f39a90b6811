// Package queue is the input for what is not a file. It appends a source's records to
// segment files in the state folder, ships them as a stream, and deletes them once Kafka has them.
package queue

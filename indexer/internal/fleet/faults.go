package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

// kafkaFault gives the cause of a failed request in an operator's words, or nil.
func (f *Fleet) kafkaFault(err error) error {
	if _, isAnswer := errors.AsType[*kerr.Error](err); isAnswer || err == nil {
		return err
	}
	return cmp.Or(f.Outages.Err(), plainTimeout("Kafka", err))
}

func plainTimeout(server string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer in time; check that it runs, and the network to it", server)
	}
	return err
}

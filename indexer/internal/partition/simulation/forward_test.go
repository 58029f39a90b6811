package simulation

import (
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

type producer struct{}

func (producer) Topics(context.Context, *pipeline.Stream, *regroup.Span) ([]string, error) {
	return nil, nil
}
func (producer) Withdraw(*pipeline.Stream, string, uint64, uint64) {}
func (producer) SetConfirm(func(context.Context) error)            {}

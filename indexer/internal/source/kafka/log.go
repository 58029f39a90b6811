package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// The times that stand for a log's first offset and for its end.
const earliest, latest = -2, -1

var errLeftOut = errors.New("the broker's answer left out the partition")

// describe asks a partition's leader about its log. It asks of no other partition, so that one without a leader holds up only itself.
func (s *session) describe(ctx context.Context, place source.Partition, epoch partition.Epoch) (log partition.Log, err error) {
	subject := "Kafka partition " + place.String()
	defer s.outages.Clear(subject)
	err = s.retry(ctx, subject, func() (err error) {
		if log.Start, err = s.offsetAt(ctx, place, earliest); err != nil {
			return err
		}
		if log.End, err = s.offsetAt(ctx, place, latest); err != nil {
			return err
		}
		log.Epoch, log.EpochEnd, err = s.epochEnd(ctx, place, epoch)
		return err
	})
	return log, err
}

func (s *session) offsetAt(ctx context.Context, place source.Partition, at int64) (int64, error) {
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp = place.Number, at
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: place.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, s.plain)
	if err != nil {
		return 0, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			return p.Offset, kerr.ErrorForCode(p.ErrorCode)
		}
	}
	return 0, errLeftOut
}

func (s *session) epochEnd(ctx context.Context, place source.Partition, epoch partition.Epoch) (number int32, end int64, err error) {
	if !epoch.Known || !s.hasEpochs {
		return -1, -1, nil
	}
	var request kadm.OffsetForLeaderEpochRequest
	request.Add(place.Topic, place.Number, epoch.Number)
	ends, err := s.admin.OffsetForLeaderEpoch(ctx, request)
	if err != nil {
		return 0, 0, err
	}
	answer, found := ends[place.Topic][place.Number]
	if !found {
		return 0, 0, errLeftOut
	}
	return answer.LeaderEpoch, answer.EndOffset, answer.Err
}

// findEpochs says whether the brokers tell where an epoch ends. Some services that speak Kafka's protocol do not.
func (s *session) findEpochs(ctx context.Context) (bool, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = ClientName, "1"
	versions, err := request.RequestWith(ctx, s.plain)
	if err != nil {
		return false, err
	}
	for _, api := range versions.ApiKeys {
		// Version 3 is the first that a consumer may send.
		if api.ApiKey == kmsg.OffsetForLeaderEpoch.Int16() && api.MaxVersion >= 3 {
			return true, nil
		}
	}
	return false, kerr.ErrorForCode(versions.ErrorCode)
}

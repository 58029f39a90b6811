package consumer

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// These timestamps make ListOffsets give a log's first offset, and its end.
const earliest, latest = -2, -1

const partitionsSubject = "Kafka's list of partitions"

var errLeftOut = errors.New("the broker's answer left out the partition")

// brokers asks Kafka about the topics and their logs, through a client that is outside the group.
type brokers struct {
	client  *kgo.Client
	admin   *kadm.Client
	outages *outage.Tracker

	// These are as they were when the session began.
	clusterID string
	topics    kadm.TopicDetails
	hasEpochs bool
}

// connect returns once the topics exist, and creates those that are missing.
func connect(ctx context.Context, connection *kafkaclient.Connection, topics []string, outages *outage.Tracker) (*brokers, error) {
	client, err := connection.NewClient(kafka.ClientName, outages)
	if err != nil {
		return nil, err
	}
	b := &brokers{client: client, admin: kadm.NewClient(client), outages: outages}
	if err := b.loadMetadata(ctx, topics); err != nil {
		client.Close()
		return nil, err
	}
	return b, nil
}

func (b *brokers) loadMetadata(ctx context.Context, topics []string) error {
	for _, topic := range topics {
		if _, err := kafkaclient.ChunkTopic(topic).Ensure(ctx, b.client, b.outages); err != nil {
			return err
		}
	}
	return retry(ctx, b.outages, partitionsSubject, func() error {
		metadata, err := b.admin.Metadata(ctx, topics...)
		if err := cmp.Or(err, metadata.Topics.Error()); err != nil {
			return err
		}
		b.clusterID, b.topics = metadata.Cluster, metadata.Topics
		b.hasEpochs, err = b.supportsEpochs(ctx)
		return err
	})
}

// describeLog asks a partition's leader about its log. It asks of no other partition, so that one without a leader holds up only itself.
func (b *brokers) describeLog(ctx context.Context, id source.Partition, epoch source.Epoch) (log partition.Log, err error) {
	subject := "Kafka partition " + id.String()
	defer b.outages.Clear(subject)
	err = retry(ctx, b.outages, subject, func() (err error) {
		if log.Start, err = b.listOffset(ctx, id, earliest); err != nil {
			return err
		}
		if log.End, err = b.listOffset(ctx, id, latest); err != nil {
			return err
		}
		log.Epoch, log.EpochEnd, err = b.epochEnd(ctx, id, epoch)
		return err
	})
	return log, err
}

func (b *brokers) listOffset(ctx context.Context, id source.Partition, at int64) (int64, error) {
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp = id.Number, at
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: id.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, b.client)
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

func (b *brokers) epochEnd(ctx context.Context, id source.Partition, epoch source.Epoch) (number int32, end int64, err error) {
	if !epoch.Known || !b.hasEpochs {
		return -1, -1, nil
	}
	var request kadm.OffsetForLeaderEpochRequest
	request.Add(id.Topic, id.Number, epoch.Number)
	ends, err := b.admin.OffsetForLeaderEpoch(ctx, request)
	if err != nil {
		return 0, 0, err
	}
	answer, found := ends[id.Topic][id.Number]
	if !found {
		return 0, 0, errLeftOut
	}
	return answer.LeaderEpoch, answer.EndOffset, answer.Err
}

// supportsEpochs says whether the brokers tell where an epoch ends. Some services that speak Kafka's protocol do not.
func (b *brokers) supportsEpochs(ctx context.Context) (bool, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = kafka.ClientName, "1"
	versions, err := request.RequestWith(ctx, b.client)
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

// fetchBatch reads one batch as the broker holds it.
func (b *brokers) fetchBatch(ctx context.Context, leader int32, id source.Partition, offset int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	wanted := kmsg.NewFetchRequestTopicPartition()
	// A broker gives the first batch whole, whatever the limit.
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = id.Number, offset, 1
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{
		Topic: id.Topic, TopicID: b.topics[id.Topic].ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted},
	}}
	response, err := request.RequestWith(ctx, b.client.Broker(int(leader)))
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			const header = 12 // the first offset, and the length of the rest
			if raw := p.RecordBatches; len(raw) > header {
				return raw[:min(len(raw), header+int(binary.BigEndian.Uint32(raw[8:])))], nil
			}
			err = kerr.ErrorForCode(p.ErrorCode)
		}
	}
	return nil, errors.Join(fmt.Errorf("no batch came for offset %d", offset), err)
}

// retry names a fault only if it lasts, since elections and rebalances fail a few tries by design.
func retry(ctx context.Context, outages *outage.Tracker, subject string, try func() error) error {
	return outages.RetryWithGrace(ctx, subject, 6, try)
}

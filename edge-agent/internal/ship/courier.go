package ship

import (
	"context"
	"sync"
)

// Load is the chunks that a lane sends together, each of another stream.
type Load struct {
	Topic   string
	Records []Record
	// NeedsSync says that the load may leave only once the state is synced.
	NeedsSync bool

	arrived chan<- outcome
	wake    func()
}

type outcome struct {
	delivered  bool
	partitions int32
}

// Delivered tells the lane that Kafka has the load, and how many partitions the topic has now.
func (l *Load) Delivered(partitions int32) { l.end(outcome{true, partitions}) }

// Returned tells the lane that none of the load was sent.
func (l *Load) Returned() { l.end(outcome{}) }

func (l *Load) end(news outcome) {
	l.arrived <- news
	l.wake()
}

// Sender is Kafka. Its methods fail only when ctx ends. One goroutine at a time uses a topic.
type Sender interface {
	Partitions(ctx context.Context, topic string) (int32, error)
	Send(ctx context.Context, topic string, records []Record) error
}

// Courier takes loads to a sender in the background.
type Courier struct {
	sender    Sender
	syncState func() error
	ctx       context.Context
	cancel    context.CancelFunc

	mu      sync.Mutex             // guards topics, and keeps workers from starting while Close waits for them
	topics  map[string]*sync.Mutex // each is held by the load that is being sent to the topic
	workers sync.WaitGroup
}

// NewCourier looks the topics up at once, so that a fault of Kafka is known before there is anything to send.
func NewCourier(sender Sender, topics []string, syncState func() error) *Courier {
	c := &Courier{sender: sender, syncState: syncState, topics: map[string]*sync.Mutex{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	for _, topic := range topics {
		c.Carry(&Load{Topic: topic, arrived: make(chan outcome, 1), wake: func() {}})
	}
	return c
}

// Carry starts a load on its way. After Close it drops the load.
func (c *Courier) Carry(load *Load) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	topic := c.topics[load.Topic]
	if topic == nil {
		topic = new(sync.Mutex)
		c.topics[load.Topic] = topic
	}
	c.workers.Go(func() { c.deliver(load, topic) })
}

func (c *Courier) deliver(load *Load, topic *sync.Mutex) {
	if load.NeedsSync {
		if err := c.syncState(); err != nil { // the store reports it
			load.Returned()
			return
		}
	}
	topic.Lock()
	defer topic.Unlock()
	if err := c.sender.Send(c.ctx, load.Topic, load.Records); err != nil {
		return
	}
	if partitions, err := c.sender.Partitions(c.ctx, load.Topic); err == nil {
		load.Delivered(partitions)
	}
}

// Close abandons the loads that are on their way.
func (c *Courier) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.workers.Wait()
}

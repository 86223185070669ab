//go:build unix

package main

import (
	"context"
	"flag"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// longestWait is when a job counts as failed.
const longestWait = 5 * time.Minute

// A queue is a stream whose one consumer all workers share.
type queue struct {
	name     string
	conn     *nats.Conn
	streams  jetstream.JetStream
	consumer jetstream.Consumer
}

func openQueue(ctx context.Context, service, name string) (q queue, err error) {
	q.name = name
	if q.conn, err = nats.Connect(service); err != nil {
		return q, err
	}
	if q.streams, err = jetstream.New(q.conn); err != nil {
		return q, err
	}
	stream, err := q.streams.CreateOrUpdateStream(ctx, jetstream.StreamConfig{Name: name, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage})
	if err != nil {
		return q, err
	}
	q.consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: "workers"})
	return q, err
}

// publish returns once a worker has begun the job, so a load's latency is the time that it waited.
func (q queue) publish() bool {
	inbox := q.conn.NewInbox()
	begun, err := q.conn.SubscribeSync(inbox)
	if err != nil {
		return false
	}
	defer func() { _ = begun.Unsubscribe() }()
	if _, err = q.streams.Publish(context.Background(), q.name, []byte(inbox)); err == nil {
		_, err = begun.NextMsg(longestWait)
	}
	return err == nil
}

// work does one job at a time, and finishes it when it is told to end.
func work(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("work", flag.ExitOnError)
	stream := flags.String("stream", "", "where jobs come from, at the Service nats")
	job := flags.Duration("job", time.Second, "how long a job takes, which uses no CPU")
	start := flags.Duration("start", 5*time.Second, "how long to wait before the first")
	if err := flags.Parse(args); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(*start):
	}
	q, err := openQueue(ctx, "nats", *stream)
	if err != nil {
		return err
	}
	go func() { _ = listen(ctx, http.NewServeMux()) }()
	for ctx.Err() == nil {
		message, err := q.consumer.Next(jetstream.FetchMaxWait(5 * time.Second))
		if err != nil {
			continue
		}
		if err := q.conn.Publish(string(message.Data()), nil); err != nil {
			return err
		}
		time.Sleep(*job)
		if err := message.Ack(); err != nil {
			return err
		}
	}
	return q.conn.Flush()
}

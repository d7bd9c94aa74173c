// Package agent is what a step of a workflow implements, and what it sees.
//
// An agent is a settings struct, given to [Define], and a value that plays one role:
//
//   - a [Collector] finds sources, or a [Listener] takes requests;
//   - a [Decoder] turns a source's bytes into records;
//   - a [Consumer] is given one record at a time, and routes, encodes or delivers it;
//   - a [ByteConsumer] is given raw bytes;
//   - a [General] agent pulls its input and writes its output in one call;
//   - an [Aggregator] adds records up over many batches;
//   - a [Sender] delivers records that weir has kept for it.
//
// Any other agent that delivers is a [Forwarder] as well. Every other phase is an
// optional interface; [Configurer] describes their order.
//
// What an agent sees comes in layers: the [System], its [Workflow], the [Execution] of a
// batch, and either [Batching] or [Realtime]. [Config] hands out only the one of those two
// that the workflow has. These interfaces, and all others that weir hands to an agent, may
// gain methods: embed one to wrap or to fake it, or use package agenttest.
//
// Each value is used by one goroutine at a time, on one batch at a time, except
// that a collector's Open and Dispose are called concurrently. Batches run in
// parallel on separate values. Two agents of one batch may be at work at once, each on a block
// of its own, unless the workflow has a [PrePreparer].
//
// An error that an agent returns means that weir cannot work, as with a full
// disk: the run fails and the batch is done again later. For bad data an agent
// calls [Outcomes.Reject] or [Batching.Cancel]. A panic cancels the batch, and in a
// collector counts as an error.
package agent

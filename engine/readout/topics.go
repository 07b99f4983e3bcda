package readout

import (
	"crypto/sha256"

	"github.com/maypok86/otter/v2"

	"deg/engine/heads"
	"deg/engine/prompt"
	"deg/engine/scheduler"
	"deg/kernels/dense"
)

// topicCache keeps what heads have made of decisions' options, of which each takes a kilobyte.
type topicCache struct {
	cache *otter.Cache[topicKey, heads.Topics]
}

type topicKey struct {
	choices [sha256.Size]byte
	options uint32
}

func newTopicCache() topicCache {
	const mostOptions = 1 << 15
	return topicCache{otter.Must(&otter.Options[topicKey, heads.Topics]{
		MaximumWeight: mostOptions,
		Weigher:       func(key topicKey, _ heads.Topics) uint32 { return key.options },
	})}
}

func (t topicCache) Get(c *prompt.Choices) (heads.Topics, bool) {
	return t.cache.GetIfPresent(topicKey{c.Key, uint32(len(c.Outcomes))})
}

func (t topicCache) Add(c *prompt.Choices, topics heads.Topics) {
	t.cache.Set(topicKey{c.Key, uint32(len(c.Outcomes))}, topics)
}

// askTopics has the stock trunk read each option alone, unless an earlier request has, and returns what gives their
// topics after the wait.
func (t task) askTopics(d *judging) func() heads.Topics {
	if topics, known := d.options.Get(d.choices); known {
		return func() heads.Topics { return topics }
	}
	reads := make([][]*scheduler.Read, len(d.choices.Outcomes))
	for i := range reads {
		node := t.empty
		for _, token := range d.choices.Outcomes[i].Text() {
			node = node.Extend(token)
			reads[i] = append(reads[i], tap(node, anyToken))
		}
	}
	return func() heads.Topics {
		topics, known := d.options.Get(d.choices)
		if !known {
			pooled := dense.New(len(reads), d.Heads.Features())
			for i := range reads {
				var tokens [][]float32
				for _, read := range reads[i] {
					tokens = append(tokens, read.Features)
				}
				copy(pooled.Row(i), heads.Pool(tokens, pooled.Cols))
			}
			topics = d.Heads.Topics(nil, pooled)
			d.options.Add(d.choices, topics)
		}
		return topics
	}
}

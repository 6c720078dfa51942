package hudimerge

import (
	"cmp"
	"context"
	"hash/maphash"
	"math/bits"

	"golang.org/x/sync/semaphore"
)

const (
	defaultMemoryLimit = 512 << 20
	// leastMemory is what a merge needs however small its logs: mostly the pages of the base file.
	leastMemory = 8 << 20
	// mostMemory is as much as a merge can put to use.
	mostMemory = 1 << 30
	// poolShares is the number of parts in which the merges' memory is lent.
	poolShares = 1 << 10
)

// pool stands for the half of the memory limit that the merges of a process share.
var pool = semaphore.NewWeighted(poolShares)

// reserve waits until a merge may start, and says how much memory it may use. No merge gets more
// than half of the pool, so that two cores are never left idle by one large slice.
func reserve(ctx context.Context, limit, logBytes int64) (memory int64, release func(), err error) {
	const bytesPerLogByte = 8 // the sort gets a quarter, and rows are larger there than in the logs
	total := max(cmp.Or(limit, defaultMemoryLimit)/2, leastMemory)
	memory = max(leastMemory, min(bytesPerLogByte*logBytes, total/2, mostMemory))
	shares := max(1, memory*poolShares/total)
	if err := pool.Acquire(ctx, shares); err != nil {
		return 0, nil, err
	}
	return memory, func() { pool.Release(shares) }, nil
}

// A keyFilter is a Bloom filter with each key's bits in one word. It keeps nearly all the base rows
// that no log touches out of the sort; one that slips through costs only time.
type keyFilter struct {
	seed  maphash.Seed
	words []uint64
}

func newKeyFilter(bytes int64) keyFilter {
	return keyFilter{maphash.MakeSeed(), make([]uint64, bytes/8+64)}
}

func (f keyFilter) locate(key string) (word *uint64, mask uint64) {
	h := maphash.String(f.seed, key)
	i, _ := bits.Mul64(h, uint64(len(f.words)))
	return &f.words[i], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

func (f keyFilter) add(key string) {
	word, mask := f.locate(key)
	*word |= mask
}

func (f keyFilter) mayHave(key string) bool {
	word, mask := f.locate(key)
	return *word&mask == mask
}

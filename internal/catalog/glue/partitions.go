package glue

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xlate-io/xlate/internal/catalog"
)

// Glue's limits on the partitions of one request.
const (
	mostListed  = 1000
	mostCreated = 100
	mostDeleted = 25
)

// putPartitioned writes an entry and its partitions. These take many requests and have no guard, so
// the entry loses their digest first and gains it last: whoever finds none does the work again.
func (c *client) putPartitioned(ctx context.Context, name catalog.Name, have *tableEntry, want *tableInput, table *catalog.Table) error {
	sum := digest([]any{want.Parameters[digestKey], table.Partitions})
	if shows(have, want) && have.Parameters[partitionsKey] == sum && !table.Contested {
		if have.Parameters[stampKey] == table.Stamp {
			return nil
		}
		return c.putTable(ctx, name, have, want)
	}
	sameKey := func(a, b column) bool {
		return strings.EqualFold(a.Name, b.Name) && a.Type == b.Type
	}
	if have != nil && !slices.EqualFunc(have.PartitionKeys, want.PartitionKeys, sameKey) {
		if err := c.setPartitions(ctx, name, want, nil); err != nil {
			return err
		}
	}
	if !shows(have, want) || have.Parameters[partitionsKey] != "" {
		delete(want.Parameters, partitionsKey)
		delete(want.Parameters, stampKey)
		err := c.putTable(ctx, name, have, want)
		if err == nil {
			have, err = c.getTable(ctx, name) // for its version id
		}
		if err != nil {
			return err
		}
		if !shows(have, want) || have.Parameters[partitionsKey] != "" {
			return catalog.ErrConflict
		}
	}
	if len(want.PartitionKeys) > 0 {
		if err := c.setPartitions(ctx, name, want, table.Partitions); err != nil {
			return err
		}
	}
	want.Parameters[partitionsKey], want.Parameters[stampKey] = sum, table.Stamp
	return c.putTable(ctx, name, have, want)
}

// setPartitions deletes the partitions that are not wanted, and creates those that are missing.
func (c *client) setPartitions(ctx context.Context, name catalog.Name, table *tableInput, wanted []catalog.Partition) error {
	have, err := c.partitions(ctx, name)
	if err != nil {
		return err
	}
	var missing []partition
	for _, p := range wanted {
		if key := identify(p.Values, p.Location); have[key] != nil {
			delete(have, key)
			continue
		}
		descriptor := table.StorageDescriptor
		descriptor.Location = p.Location
		missing = append(missing, partition{Values: p.Values, StorageDescriptor: descriptor})
	}
	var extra []partition
	for _, values := range have {
		extra = append(extra, partition{Values: values})
	}
	for batch := range slices.Chunk(extra, mostDeleted) {
		out, err := c.call(ctx, "BatchDeletePartition", request{DatabaseName: name.Database, TableName: name.Table, PartitionsToDelete: batch})
		if err == nil {
			err = firstFailure(out.Errors, notFound)
		}
		if err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(missing, mostCreated) {
		out, err := c.call(ctx, "BatchCreatePartition", request{DatabaseName: name.Database, TableName: name.Table, PartitionInputList: batch})
		if err == nil {
			err = firstFailure(out.Errors, exists)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func identify(values []string, location string) string { return fmt.Sprintf("%q%s", values, location) }

// partitions returns the values of each partition, by its identity.
func (c *client) partitions(ctx context.Context, name catalog.Name) (map[string][]string, error) {
	have := map[string][]string{}
	listing := request{DatabaseName: name.Database, TableName: name.Table, MaxResults: mostListed, ExcludeColumnSchema: true}
	err := c.pages(ctx, "GetPartitions", listing, func(page *answer) {
		for _, p := range page.Partitions {
			have[identify(p.Values, p.StorageDescriptor.Location)] = p.Values
		}
	})
	return have, err
}

// firstFailure looks into the answer to a batch, which succeeds even if all its parts fail.
func firstFailure(failures []partitionError, harmless string) error {
	for _, f := range failures {
		if f.ErrorDetail != nil && f.ErrorDetail.ErrorCode != harmless {
			return fmt.Errorf("partition %q: %s: %s", f.PartitionValues, f.ErrorDetail.ErrorCode, catalog.Quote(f.ErrorDetail.ErrorMessage))
		}
	}
	return nil
}

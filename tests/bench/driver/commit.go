package driver

import (
	"context"
	"time"
)

// commitsPerTable bounds a table's metadata, so that a fast server does not get larger tables than a slow one.
const commitsPerTable = 20

// commit has every client append to a table of its own, and move to a fresh one when that is full.
// Tables are created between rounds. A round ends early if a client runs out of them.
func commit(ctx context.Context, target Target, o Options) ([]Result, error) {
	clients, err := connectREST(target, o.Namespace, o.Clients)
	if err != nil {
		return nil, err
	}
	defer clients.close()
	queues := make([][]*table, o.Clients)
	var fastest float64
	result, err := Measure(ctx, o, func(length time.Duration) (Result, error) {
		needed := 2 + int(1.5*fastest*length.Seconds())/(o.Clients*commitsPerTable)
		err := share(ctx, o.Clients, needed*o.Clients, func(client, _ int) error {
			if len(queues[client]) >= needed {
				return nil
			}
			created, err := clients[client].create(freshName("commit"))
			queues[client] = append(queues[client], created)
			return err
		})
		if err != nil {
			return Result{}, err
		}
		result := round(ctx, o.Clients, length, func(client int) error {
			if len(queues[client]) == 0 {
				return errSpent
			}
			t := queues[client][0]
			_, err := t.appendSnapshots(clients[client], 1)
			// After an error the table's state is unknown.
			if err != nil || t.snapshots == commitsPerTable {
				queues[client] = queues[client][1:]
			}
			return err
		})
		fastest = max(fastest, result.PerSecond)
		return result, nil
	})
	return []Result{result}, err
}

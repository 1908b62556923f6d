package driver

import (
	"context"
	"fmt"
	"math/rand/v2"
)

// load has every client load tables at random.
func load(ctx context.Context, target Target, o Options) ([]Result, error) {
	clients, err := connectREST(target, o.Namespace, o.Clients)
	if err != nil {
		return nil, err
	}
	defer clients.close()
	names := make([]string, o.Tables)
	for i := range names {
		names[i] = fmt.Sprint("load_", i)
	}
	loadOne := func(client, i int) error {
		c := clients[client]
		reply, err := c.get(c.tables + "/" + names[i])
		if err == nil && string(member(reply, `"bench-name"`)) != names[i] {
			err = fmt.Errorf("the reply is not table %s: %.300s", names[i], reply)
		}
		return err
	}
	if !o.Reuse {
		err := share(ctx, o.Clients, o.Tables, func(client, i int) error {
			_, err := clients[client].create(names[i])
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	// However slow the server, its caches have seen every table.
	if err := share(ctx, o.Clients, o.Tables, loadOne); err != nil {
		return nil, err
	}
	return measureCalls(ctx, o, o.Clients, func(client int) error { return loadOne(client, rand.IntN(o.Tables)) })
}

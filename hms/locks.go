package hms

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// The protocol's types and states of a lock.
const (
	sharedRead, sharedWrite, exclusive, exclusiveWrite int32 = 1, 2, 3, 4
	acquired, waiting                                  int32 = 1, 2
)

var (
	lockModes = map[int32]hive.LockMode{
		sharedRead: hive.ReadLock, sharedWrite: hive.WriteLock, exclusiveWrite: hive.WriteLock,
		exclusive: hive.ExclusiveLock,
	}
	lockTypes = map[hive.LockMode]int32{
		hive.ReadLock: sharedRead, hive.WriteLock: sharedWrite, hive.ExclusiveLock: exclusive,
	}
	lockStates = map[bool]int32{true: acquired, false: waiting}
)

type lockComponent struct {
	Type      int32  `thrift:"1"`
	Database  string `thrift:"3"`
	Table     string `thrift:"4"`
	Partition string `thrift:"5"`
}

type shownLock struct {
	ID            int64  `thrift:"1"`
	Database      string `thrift:"2,required"`
	Table         string `thrift:"3"`
	Partition     string `thrift:"4"`
	State         int32  `thrift:"5"`
	Type          int32  `thrift:"6"`
	LastHeartbeat int64  `thrift:"8"`
	User          string `thrift:"10,required"`
	Host          string `thrift:"11,required"`
	Agent         string `thrift:"13,required"`
}

func init() {
	id, transaction := func(r *request) any { return &r.lockID }, func(r *request) any { return &r.transaction }
	components := func(r *request) any { return &r.components }
	user, host := func(r *request) any { return &r.holder.User }, func(r *request) any { return &r.holder.Host }
	serve("lock", req(components, transaction, user, host, func(r *request) any { return &r.holder.Agent }), lock)
	serve("check_lock", req(id), checkLock)
	serve("heartbeat", req(id, transaction), heartbeat)
	serve("unlock", req(id), unlock)
	serve("show_locks", req(db, name, partitionName), wrapped(located(showLocks)))
}

func lock(r *request) (_ any, err error) {
	if r.transaction > 0 {
		return nil, hive.ErrACID
	}
	claims := make([]hive.Claim, len(r.components))
	for i, component := range r.components {
		claims[i] = hive.Claim{Partition: component.Partition, Mode: lockModes[component.Type]}
		claims[i].Address, err = r.address("", component.Database, component.Table)
		if err != nil {
			return nil, err
		}
		if claims[i].Mode == 0 {
			return nil, catalog.Invalidf("invalid lock: there is no type %d", component.Type)
		}
	}
	id, granted, err := r.Hive.Locks.Lock(r.ctx, r.caller, claims, r.holder)
	return metastore.Fields{id, lockStates[granted]}, err
}

func checkLock(r *request) (any, error) {
	granted, err := r.Hive.Locks.Renew(r.ctx, r.caller, r.lockID)
	return metastore.Fields{r.lockID, lockStates[granted]}, err
}

func heartbeat(r *request) (any, error) {
	if r.transaction > 0 {
		return nil, hive.ErrACID
	}
	_, err := r.Hive.Locks.Renew(r.ctx, r.caller, r.lockID)
	return nil, err
}

func unlock(r *request) (any, error) { return nil, r.Hive.Locks.Unlock(r.ctx, r.caller, r.lockID) }

func showLocks(r *request, at hive.Address) (any, error) {
	claims, err := r.Hive.Locks.List(r.ctx, r.caller, hive.Claim{Address: at, Partition: r.partitionName})
	shown := make([]shownLock, len(claims))
	for i, claim := range claims {
		shown[i] = shownLock{
			ID: claim.Lock, Database: claim.Database, Table: claim.Name, Partition: claim.Partition,
			State: lockStates[claim.Granted], Type: lockTypes[claim.Mode], LastHeartbeat: claim.RenewedAt.UnixMilli(),
			User: claim.User, Host: claim.Host, Agent: claim.Agent,
		}
	}
	return shown, err
}

"""Write-audit-publish, the job that Tarn exists for."""

from harness.engine import Engine
from harness.server import Server

OLD_ROWS = ([1, 2], [10, 20])
NEW_ROWS = ([1, 2, 3], [20])


def write_audit_publish(engine: Engine, server: Server, namespace: str) -> None:
    """Change two tables on a branch, publish both in one commit, and read the past."""
    tarn = server.tarn
    orders, customers = f"{namespace}.orders", f"{namespace}.customers"
    branch, tag = f"etl-{namespace}", f"before-{namespace}"
    main = engine(server.iceberg_uri)

    def rows(suffix: str = "") -> tuple[list[int], list[int]]:
        return main.read(orders + suffix), main.read(customers + suffix)

    main.create_namespace(namespace)
    for table, ids in zip((orders, customers), OLD_ROWS, strict=True):
        main.create(table)
        main.append(table, *ids)
    old_head = tarn.head("main")

    tarn("branch", "create", branch)
    etl = engine(server.iceberg_uri, warehouse=branch)
    etl.append(orders, 3)
    etl.delete(customers, 10)

    assert (etl.read(orders), etl.read(customers)) == NEW_ROWS
    assert rows() == OLD_ROWS
    assert tarn.head("main") == old_head

    tarn("tag", "create", tag)
    tarn("merge", branch, "--into", "main")

    merge, previous = tarn.log("main")[:2]
    assert previous.id == old_head
    assert merge.parents == [old_head, tarn.head(branch)]
    assert rows() == NEW_ROWS
    assert rows(f"@{merge.id}") == NEW_ROWS
    assert rows("@main~1") == OLD_ROWS

    assert rows(f"@{tag}") == OLD_ROWS
    assert rows(f"@{old_head}") == OLD_ROWS
    tagged = engine(server.iceberg_uri, warehouse=tag)
    assert (tagged.read(orders), tagged.read(customers)) == OLD_ROWS

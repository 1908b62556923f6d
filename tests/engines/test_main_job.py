from harness.main_job import write_audit_publish


def test_write_audit_publish(engine, server, unique):
    write_audit_publish(engine, server, unique)


def test_engines_read_what_the_other_wrote_on_a_branch(spark, pyiceberg, server, tarn, unique):
    orders = f"{unique}.orders"
    tarn("branch", "create", unique)
    in_spark = spark(server.iceberg_uri, warehouse=unique)
    in_python = pyiceberg(server.iceberg_uri, warehouse=unique)

    in_spark.create_namespace(unique)
    in_spark.create_as(orders, 1)
    in_python.append(orders, 2)
    in_spark.append(orders, 3)

    assert in_spark.read(orders) == [1, 2, 3]
    assert in_python.read(orders) == [1, 2, 3]

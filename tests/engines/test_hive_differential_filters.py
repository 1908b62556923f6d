"""The same Thrift calls on a real Hive Metastore and on Tarn: partition filters."""

from harness.hive_objects import META, partition, table

NULL = "__HIVE_DEFAULT_PARTITION__"
TEXTS = ["a", "ab", "B", "a_c", "a%c", "a.c", "abc", 'a"b', "it's", "x y/z", "10", "9", "ü"]


def make(both, db, keys, rows):
    both.create_table(table(db, "t", keys))
    both.add_partitions([partition(db, "t", *row) for row in rows])


def firsts(partitions):
    return [p["values"][0] for p in partitions]


def agree(both, db, *filters):
    for text in filters:
        both.seen(lambda found: [p["values"] for p in found]).get_partitions_by_filter(
            db, "t", text, -1
        )
    both.get_num_partitions_by_filter(db, "t", filters[-1])


def test_text(both, unique):
    make(both, unique, "p string", [[text] for text in [*TEXTS, NULL]])
    agree(
        both,
        unique,
        *(
            f'p {op} "{value}"'
            for op in ("=", "!=", "<>", "<", "<=", ">", ">=")
            for value in ("ab", "9")
        ),
    )
    agree(
        both,
        unique,
        "",
        "P = 'B'",
        'p = "b"',
        "p = 'a\"b'",
        'p = "it\'s"',
        'p = "x y/z"',
        'p = "ü"',
        f'p = "{NULL}"',
        '"ab" < p',
        'p = ""',
        'p between "a" and "abc"',
        'p not between "a" and "abc"',
        'p = "a" OR p = "B"',
        '((p = "a"))',
        'p like "a.*"',
        'p like ".*c"',
        'p like ".*b.*"',
        'p like "ab"',
        'p like "a.c"',
        'p like "a.c.*"',
        '(p) in ("a", "B")',
        '(p) not in ("a", "B")',
    )
    for pattern, hive, tarn in (
        ("ab%", [], ["ab", "abc"]),
        ("a_", [], ["ab"]),
        ("[aB]", [], ["B", "a"]),
    ):
        both.differs("LIKE", hive, tarn, firsts).get_partitions_by_filter(
            unique, "t", f'p like "{pattern}"', -1
        )
    both.differs("Filter syntax", META, ["B", "a"], firsts).get_partitions_by_filter(
        unique, "t", 'p in ("a", "B")', -1
    )


def test_integers_and_precedence(both, unique):
    make(both, unique, "n int, p string", [(n, p) for n in ("-5", "0", "2", "10") for p in "ab"])
    agree(
        both,
        unique,
        *(f"n {op} {value}" for op in ("=", "!=", "<", "<=", ">", ">=") for value in (-5, 2)),
    )
    agree(
        both,
        unique,
        "2 >= n",
        "n between 0 and 9",
        "n not between 0 and 9",
        "n < 3000000000",
        'n = 0 or n = 2 and p = "a"',
        '(n = 0 or n = 2) and p = "a"',
        'p = "a" and n > 0 or p = "b" and n < 0',
        "n > 5 and n < 5",
        'n = "2"',
    )
    both.differs("Filter types", META, 6, len).get_partitions_by_filter(
        unique, "t", '(p like "a.*" or (n >= -1 and n <= 5))', -1
    )
    both.get_partitions_by_filter(unique.upper(), "T", "n = 2", -1)


def test_bad_filters(both, unique):
    make(both, unique, "n int, p string", [("1", "a")])
    for text in (
        "n =",
        "(n = 1",
        'p = "a',
        "id = 1",
        "none = 1",
        "n = p",
        "n = 1.5",
        'n like "1.*"',
        "not n = 1",
        "n is null",
        "n = 1 and",
    ):
        both.fails(META).get_partitions_by_filter(unique, "t", text, -1)
        both.fails(META).get_num_partitions_by_filter(unique, "t", text)
    for text in ("p = 1", 'n = "x"'):
        both.differs("Filter literals", [], META, firsts).get_partitions_by_filter(
            unique, "t", text, -1
        )
    both.differs("Filter syntax", ["1"], META, firsts).get_partitions_by_filter(
        unique, "t", "n = 1 n", -1
    )


def test_dates(both, unique):
    make(both, unique, "d date", [["2024-01-02"], ["2024-01-10"], ["2023-12-31"]])
    agree(both, unique, 'd >= "2024-01-02"', "d >= 2024-01-02")
    both.fails(META).get_partitions_by_filter(unique, "t", 'd > "soon"', -1)
    both.differs("Filter syntax", META, ["2024-01-10"], firsts).get_partitions_by_filter(
        unique, "t", "d = date '2024-01-10'", -1
    )


def test_other_types(both, unique):
    make(both, unique, "x decimal(4,1)", [["9.5"], ["10.0"]])
    both.differs("Filter types", META, ["10.0"], firsts).get_partitions_by_filter(
        unique, "t", "x > 9.5", -1
    )


def test_null_and_other_spellings_of_integers(both, unique):
    make(both, unique, "n int", [["1"], ["02"], [NULL]])
    agree(both, unique, "n != 1", "n > 0", "n = 2", "n = 1", f'n = "{NULL}"', "n < 5")

"""Runs a Spark session for the tests, in whichever virtualenv starts this file.

The argument is the session's settings as JSON. Each line of input is a JSON string of SQL, and is
answered by a line of JSON with either "rows" or "error".
"""

import json
import os
import sys

from pyspark.sql import SparkSession


def main() -> None:
    # The JVM inherits standard output, so the replies get a copy of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with SparkSession.builder.config(map=json.loads(sys.argv[1])).getOrCreate() as session:
        for line in sys.stdin:
            reply: dict[str, object]
            try:
                reply = {"rows": session.sql(json.loads(line)).collect()}
            except Exception as error:
                reply = {"error": str(error)}
            print(json.dumps(reply, default=str), file=replies, flush=True)


if __name__ == "__main__":
    main()

package tarn.spark;

import org.apache.spark.sql.SparkSessionExtensions;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** Lets Spark 3.5 parse calls of Tarn's procedures. It needs Iceberg's extensions beside it. */
public final class TarnExtensions implements Function1<SparkSessionExtensions, BoxedUnit> {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectParser((session, next) -> new CallParser(next));
    return BoxedUnit.UNIT;
  }
}

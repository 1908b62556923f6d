package tarn.spark;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.parser.extensions.IcebergSparkSqlExtensionsParser;
import org.apache.spark.sql.catalyst.plans.logical.CallStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Spark 3.5 has no CALL, and Iceberg's parser takes only calls of its own procedures. So it is
 * shown the arguments under one of those names, and the real name is then put back.
 */
final class CallParser extends IcebergSparkSqlExtensionsParser {
  private static final String GAP = "(?:\\s++|--[^\\n]*+|/\\*.*?\\*/)";
  private static final String PART = "(?:\\w++|(?:`[^`]*+`)++)";
  private static final String DOT = "\\s*+\\.\\s*+";
  private static final Pattern CALL =
      Pattern.compile(
          GAP + "*+CALL" + GAP + "++((?:" + PART + DOT + ")?(?:tarn|`tarn`)" + DOT + PART + ")",
          Pattern.CASE_INSENSITIVE | Pattern.DOTALL);

  CallParser(ParserInterface next) {
    super(next);
  }

  @Override
  public LogicalPlan parsePlan(String sql) {
    Matcher call = CALL.matcher(sql);
    if (!call.lookingAt()) {
      return super.parsePlan(sql);
    }
    CallStatement parsed = (CallStatement) super.parsePlan("CALL system.migrate" + sql.substring(call.end()));
    return new CallStatement(parseMultipartIdentifier(call.group(1)), parsed.args());
  }
}

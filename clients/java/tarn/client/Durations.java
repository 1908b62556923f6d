package tarn.client;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads durations as the command line spells them. */
final class Durations {
  private static final Pattern PART = Pattern.compile("(\\d{1,6})([smhdw])");
  private static final Pattern WHOLE = Pattern.compile("(?:" + PART + "){1,5}");
  private static final Map<String, Long> UNIT_SECONDS =
      Map.of("s", 1L, "m", 60L, "h", 3_600L, "d", 86_400L, "w", 604_800L);

  private Durations() {}

  static long seconds(String text) {
    long seconds = 0;
    if (WHOLE.matcher(text).matches()) {
      for (Matcher part = PART.matcher(text); part.find(); ) {
        seconds += Long.parseLong(part.group(1)) * UNIT_SECONDS.get(part.group(2));
      }
    }
    if (seconds == 0) {
      throw TarnException.invalid(
          "expected a duration longer than zero, such as 90m, 12h, 7d, 2w or 1d12h, not \"" + text + "\"");
    }
    return seconds;
  }
}

package tarn.client;

import java.util.List;

/** The procedures that change nothing and give any number of rows. Each engine lets SQL select from them. */
public final class Queries {
  public static final List<Procedure> ALL =
      List.of(RowHistory.DIFF, RowHistory.BLAME, Conflicts.OF_MERGE, Conflicts.OF_REVERT, Conflicts.OF_CHERRY_PICK,
          Erasures.PLAN);

  private Queries() {}
}

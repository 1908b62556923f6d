package org.apache.iceberg.rest;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the kit against URI and WAREHOUSE. Prints each test's outcome, name and reason, with tabs between. */
final class RunKit implements TestExecutionListener {
  public static void main(String[] args) {
    System.setProperty("uri", args[0]);
    System.setProperty("warehouse", args[1]);
    System.setProperty(RESTCompatibilityKitSuite.RCK_REQUIRES_NAMESPACE_CREATE, "true");
    System.setProperty(RESTCompatibilityKitSuite.RCK_SUPPORTS_SERVERSIDE_RETRY, "true");
    System.setProperty(RESTCompatibilityKitSuite.RCK_SUPPORTS_NAMES_WITH_DOT, "true");
    var request =
        LauncherDiscoveryRequestBuilder.request()
            // Otherwise the kit starts a server of its own, on every network interface.
            .configurationParameter(RCKUtils.RCK_LOCAL, "false")
            .selectors(
                DiscoverySelectors.selectClass(TarnCatalogTests.class),
                DiscoverySelectors.selectClass(RESTCompatibilityKitViewCatalogTests.class));
    LauncherFactory.create().execute(request.build(), new RunKit());
    System.exit(0);
  }

  @Override
  public void executionSkipped(TestIdentifier test, String reason) {
    report("skipped", test, reason);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    String reason = result.getThrowable().map(Throwable::getMessage).orElse("");
    switch (result.getStatus()) {
      case SUCCESSFUL -> {
        if (test.isTest()) {
          report("passed", test, reason);
        }
      }
      case ABORTED -> report("skipped", test, reason);
      case FAILED -> {
        report("failed", test, reason);
        result.getThrowable().ifPresent(Throwable::printStackTrace);
      }
    }
  }

  private static void report(String outcome, TestIdentifier test, String reason) {
    String name = test.getSource().orElse(null) instanceof MethodSource method ? method.getMethodName() : test.getDisplayName();
    System.out.println(outcome + "\t" + name + "\t" + reason.replaceAll("\\s+", " "));
  }
}
